/* Labelled images from any source, delivered in the shape that a model takes. */
#pragma once

#include "trainer/backend.h"

/* A source's own state starts with this. */
struct dataset {
    size_t count;
    /* Writes one sample, channels-last and normalised. May be called from several threads at once. */
    bool (*load)(const struct dataset *dataset, size_t index, float *image, int32_t *label,
                 struct error *err);
    void (*close)(struct dataset *dataset);
};

enum part { PART_TRAIN, PART_VALIDATION, PART_TEST, PART_COUNT };

/* What a model needs of its data. */
struct data_request {
    const char *folder; /* or "synthetic" */
    struct shape shape;
    size_t class_count;
    size_t step_samples; /* over all ranks */
    uint64_t seed;
};

/* One way to store a data set. */
struct data_source {
    const char *name;
    bool costly;   /* samples are worth loading in the background */
    bool shuffled; /* the last training samples are as good as any for validation */
    bool (*has)(const char *folder, enum part part);
    struct dataset *(*open)(const struct data_request *request, enum part part, struct error *err);
};

extern const struct data_source synthetic_source, idx_source, image_folder_source;
