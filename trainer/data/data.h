/* The samples for training, validation and test. */
#pragma once

#include "trainer/data/dataset.h"

/* Samples first to first + count - 1. The count is 0 for a part that the data lacks. */
struct samples {
    const struct dataset *dataset;
    size_t first, count;
};

struct data {
    const struct data_source *source;
    struct dataset *datasets[PART_COUNT];
    struct samples parts[PART_COUNT];
};

/* Opens the training part into a zeroed struct. Call data_close whatever the result. */
bool data_open(struct data *data, const struct data_request *request, struct error *err);

/* Opens the validation and test parts. The last `held_out` training samples become the validation part. If
 * `held_out` is negative, the data's own validation part is used; a shuffled source has none, and gives the
 * last sixth of its training samples. */
bool data_open_for_evaluation(struct data *data, const struct data_request *request, long held_out,
                              struct error *err);
void data_close(struct data *data);
