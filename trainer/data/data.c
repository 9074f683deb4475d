#include "trainer/data/data.h"

#include "base/files.h"
#include "base/memory.h"

static const struct data_source *const sources[] = { &synthetic_source, &image_folder_source, &idx_source };

static bool open_part(struct data *data, const struct data_request *request, enum part part,
                      struct error *err)
{
    if (!data->source->has(request->folder, part))
        return true;
    struct dataset *dataset = data->source->open(request, part, err);
    if (!dataset)
        return false;
    data->datasets[part] = dataset;
    data->parts[part] = (struct samples){ dataset, 0, dataset->count };
    return true;
}

bool data_open(struct data *data, const struct data_request *request, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (sources[i]->has(request->folder, PART_TRAIN)) {
            data->source = sources[i];
            return open_part(data, request, PART_TRAIN, err);
        }
    }
    if (!path_is_folder(request->folder))
        return fail(err, "%s: not a folder; --data takes a data set's folder, or 'synthetic'",
                    request->folder);
    return fail(err, "%s: has neither train-images-idx3-ubyte nor train_list.txt", request->folder);
}

bool data_open_for_evaluation(struct data *data, const struct data_request *request, long held_out,
                              struct error *err)
{
    struct samples *train = &data->parts[PART_TRAIN];
    if (held_out < 0 && !open_part(data, request, PART_VALIDATION, err))
        return false;
    if (held_out < 0 && data->source->shuffled)
        held_out = (long)(train->count / 6);
    if (held_out >= (long)train->count)
        return fail(err, "%ld samples for validation leave none of the %zu to train on", held_out,
                    train->count);
    if (held_out > 0) {
        train->count -= (size_t)held_out;
        data->parts[PART_VALIDATION] = (struct samples){ train->dataset, train->count, (size_t)held_out };
    }
    return open_part(data, request, PART_TEST, err);
}

void data_close(struct data *data)
{
    for (size_t i = 0; i < PART_COUNT; i++)
        if (data->datasets[i])
            data->datasets[i]->close(data->datasets[i]);
}
