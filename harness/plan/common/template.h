/* Text with {placeholders}, and the facts that they stand for: a list of NAME=VALUE in which an empty value
 * means "none". {a*b*8} multiplies. {{name}} stands for the text {name}; ${name} and any other brace are
 * plain text. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "harness/plan/plan.h"

/* The fact's value, or NULL with an error that offers the nearest name. */
const char *facts_require(const struct strlist *facts, const char *name, struct error *err);

/* Sets the facts that a spec gives, such as batch_size and cards. */
void facts_set_spec(struct strlist *facts, const struct spec *spec);

/* Sets those that say where the run happens: device, gpus, hosts, folder, config_folder and dataset (which
 * may be NULL). */
void facts_set_place(struct strlist *facts, const struct plan *plan, const struct planned_run *run,
                     const char *config, const char *dataset);

/* Replaces those facts, except device, with fixed values, so that a job's hash is the same on any machine. */
void facts_forget_place(struct strlist *facts);

/* Appends the filled text. *missing becomes the name of a fact that has no value, if there is one; it points
 * into facts, at "NAME=". An unknown name is an error. */
bool template_fill(const char *text, const struct strlist *facts, struct buf *out, const char **missing,
                   struct error *err);

/* Splits text into words and then fills each, so that a value with spaces stays one word. The exception is a
 * word that is just a name in capitals, such as {TRAIN}: that fact holds quoted words, any number of them. */
bool template_fill_words(const char *text, const struct strlist *facts, struct strlist *out,
                         const char **missing, struct error *err);
