/* A YAML config, read and checked, with --set applied to its matrix. */
#pragma once

#include "harness/plan/common/planner.h"
#include "harness/plan/common/spec.h"

/* A key of the matrix that is the user's own, such as steps. */
struct parameter {
    const char *name;
    struct strlist values;
    bool swept; /* the config lists several values, so the run's name must tell them apart */
};

/* The const strings point into `tree`. */
struct yaml_config {
    const char *file;
    struct yaml_tree *tree;
    const struct node *root;
    char *name;
    const char *device;
    const char *pattern;
    const char *pattern_unit;
    char *format;
    char *dataset;
    char *dataset_folder;
    double timeout;
    long skip_steps;
    bool probe;
    struct sweep sweep;
    struct parameter *parameters;
    size_t parameter_count;
};

/* Also settles the plan's working directory. Call yaml_config_free whatever the result. */
bool yaml_config_read(struct planner *planner, const char *spec, struct yaml_config *config,
                      struct error *err);
void yaml_config_free(struct yaml_config *config);
