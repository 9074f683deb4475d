/* Training data. The input is two files around a separator: IDX images and labels, or a list and an image. */
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "trainer/data/dataset.h"

enum { SIDE = 5, CLASSES = 10, SAMPLES = 3 };

static const char separator[] = "\n--\n";

static void load_samples(const struct data_source *source, size_t channels)
{
    struct error err = { "" };
    struct data_request request = { ".", { SIDE, SIDE, channels }, CLASSES, 1 };
    struct dataset *dataset = source->open(&request, PART_TRAIN, &err);
    if (!accepted(dataset != NULL, &err))
        return;
    for (size_t i = 0; i < dataset->count && i < SAMPLES; i++) {
        float image[SIDE * SIDE * 3];
        int32_t label;
        if (accepted(dataset->load(dataset, dataset->count - 1 - i, image, &label, &err), &err))
            require_no(label >= 0 && label < CLASSES ? NULL : "a label is not a class");
    }
    dataset->close(dataset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *cut = memmem(data, size, separator, strlen(separator));
    size_t first = cut ? (size_t)(cut - data) : size;
    size_t second = cut ? first + strlen(separator) : size;
    as_file("train-images-idx3-ubyte", data, first);
    as_file("train-labels-idx1-ubyte", data + second, size - second);
    as_file("train_list.txt", data, first);
    as_file("a.jpg", data + second, size - second);
    load_samples(&idx_source, size % 2 ? 1 : 3);
    load_samples(&image_folder_source, size % 2 ? 1 : 3);
    return 0;
}
