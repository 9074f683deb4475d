/* A model, its data, a back end and the other ranks, put together and ready to take steps. */
#pragma once

#include "base/options.h"
#include "trainer/data/loader.h"
#include "trainer/parallel/buckets.h"
#include "trainer/parallel/job.h"
#include "trainer/training/loss_scale.h"

/* A number left at 0 takes its default. */
struct training_settings {
    const char *model, *data, *engine;
    int device;    /* enum device */
    int precision; /* enum precision */
    long batch_size, threads, seed;

    /* These have no rows in training_option_rows. */
    double learning_rate;
    bool evaluates;
    long held_out; /* see data_open_for_evaluation */
    bool alone;    /* refuse several ranks */
};

/* The options of every verb that runs a model. */
extern const struct option_row training_option_rows[];

struct training {
    struct job job;
    struct graph graph;
    struct backend_options options;
    struct data data;
    struct loader loader;
    struct backend *backend;
    struct buckets buckets;
    struct loss_scale loss_scale;
    double gradient_scale;    /* of the last update */
    struct outcome *outcomes; /* room for one from each rank */
    struct strlist warnings;  /* from the choice of the device */
};

struct step_report {
    struct outcome outcome; /* over all ranks */
    double reader_s;
    double batch_s; /* the whole step, reading included */
    struct communication_time communication;
};

/* Fills a zeroed struct, which must not move afterwards. Call training_close whatever the result. */
bool training_open(struct training *training, const struct training_settings *settings, struct error *err);

/* The lines that open every log: version, device, settings and warnings. */
void training_print_header(const struct training *training, const struct training_settings *settings);

bool training_step(struct training *training, struct step_report *report, struct error *err);

/* Returns exit_code. A failure that the other ranks do not share ends them all, and this process. */
int training_close(struct training *training, int exit_code, struct error *err);
