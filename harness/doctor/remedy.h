/* The usual set-up failures, each with the messages that give it away and what to do about it
 * (docs/install.md). Each is a YAML file of the catalogue's kind "remedies". */
#pragma once

#include "base/yaml_tree.h"
#include "measure/evidence.h"

struct remedy {
    char *name;
    const char *problem; /* one sentence */
    const char *advice;
    char *pattern; /* matches a line that has one of its messages */
    bool symptom;  /* other failures cause it too, so it gives way to them */
    struct yaml_tree *tree;
};

struct remedy_list {
    struct remedy *items;
    size_t count;
};

/* Call remedies_free whatever the result. */
bool remedies_load(struct remedy_list *list, struct error *err);
void remedies_free(struct remedy_list *list);

/* These return NULL if there is none. */
const struct remedy *remedy_named(const struct remedy_list *list, const char *name);
const struct remedy *remedy_for_line(const struct remedy_list *list, const char *line);

/* Sets the hint of a failure whose text or output shows a known set-up failure. */
void remedy_add_hint(const struct evidence *evidence, struct failure *failure);
