/* The format: the header's length in 8 little-endian bytes, a JSON header, then the tensors end to end. */
#include "trainer/training/dump.h"

#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

enum { PIECE = 16384, VALUE_BYTES = 4, HEADER_ALIGNMENT = 8 };

/* A part of one of the back end's vectors. */
struct tensor {
    enum vector vector;
    struct span span;
};

struct contents {
    cJSON *header;
    size_t bytes;
    struct tensor *tensors;
    size_t tensor_count;
};

/* `sizes` ends at the first 0, or after four. */
static void declare(struct contents *contents, const char *name, const char *type, const size_t sizes[4])
{
    cJSON *entry = json_child(contents->header, name);
    json_set_text(entry, "dtype", type);
    cJSON *shape = json_set(entry, "shape", cJSON_CreateArray());
    size_t bytes = VALUE_BYTES;
    for (size_t i = 0; i < 4 && sizes[i]; i++) {
        cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)sizes[i]));
        bytes *= sizes[i];
    }
    const double offsets[] = { (double)contents->bytes, (double)(contents->bytes + bytes) };
    json_set(entry, "data_offsets", cJSON_CreateDoubleArray(offsets, 2));
    contents->bytes += bytes;
}

static void add_tensor(struct contents *contents, const struct layer *layer, const char *suffix,
                       struct tensor tensor, const size_t sizes[4])
{
    if (!tensor.span.count)
        return;
    char *name = xformat("%s:%s", layer->name, suffix);
    declare(contents, name, "F32", sizes);
    free(name);
    *ARRAY_PUSH(contents->tensors, contents->tensor_count) = tensor;
}

static void add_layer(struct contents *contents, const struct layer *layer)
{
    size_t channels = layer->shape.channels;
    size_t side = layer->window.size;
    size_t row[4] = { channels };
    size_t weights[4] = { channels };
    if (layer->type == LAYER_LINEAR)
        weights[1] = layer->weights.count / channels;
    if (layer->type == LAYER_CONV) {
        weights[1] = weights[2] = side;
        weights[3] = layer->weights.count / (channels * side * side);
    }
    add_tensor(contents, layer, "weight", (struct tensor){ VECTOR_PARAMETERS, layer->weights }, weights);
    add_tensor(contents, layer, "weight.grad", (struct tensor){ VECTOR_GRADIENTS, layer->weights }, weights);
    add_tensor(contents, layer, "bias", (struct tensor){ VECTOR_PARAMETERS, layer->bias }, row);
    add_tensor(contents, layer, "bias.grad", (struct tensor){ VECTOR_GRADIENTS, layer->bias }, row);
    add_tensor(contents, layer, "running_mean", (struct tensor){ VECTOR_STATISTICS, layer->running_mean },
               row);
    add_tensor(contents, layer, "running_var", (struct tensor){ VECTOR_STATISTICS, layer->running_variance },
               row);
}

static void write_header(const cJSON *header, FILE *out)
{
    struct buf text = { 0 };
    json_write(&text, header);
    while (text.length % HEADER_ALIGNMENT)
        buf_add_char(&text, ' ');
    uint64_t length = text.length;
    fwrite(&length, sizeof length, 1, out);
    fwrite(text.data, 1, text.length, out);
    buf_free(&text);
}

static bool write_tensor(struct training *training, struct tensor tensor, FILE *out, struct error *err)
{
    float values[PIECE];
    float scale = tensor.vector == VECTOR_GRADIENTS ? (float)training->gradient_scale : 1;
    for (size_t done = 0; done < tensor.span.count; done += PIECE) {
        size_t left = tensor.span.count - done;
        struct span piece = { tensor.span.offset + done, left < PIECE ? left : PIECE };
        if (!training->backend->ops->read(training->backend, tensor.vector, piece, values, err))
            return false;
        for (size_t i = 0; i < piece.count; i++)
            values[i] *= scale;
        fwrite(values, sizeof *values, piece.count, out);
    }
    return true;
}

bool dump_write(struct training *training, FILE *out, struct error *err)
{
    const struct batch *batch = &training->loader.current->batch;
    struct shape input = training->graph.layers[0].shape;
    struct contents contents = { cJSON_CreateObject() };
    declare(&contents, "images", "F32",
            (size_t[4]){ batch->count, input.height, input.width, input.channels });
    declare(&contents, "labels", "I32", (size_t[4]){ batch->count });
    for (size_t i = 0; i < training->graph.layer_count; i++)
        add_layer(&contents, &training->graph.layers[i]);

    write_header(contents.header, out);
    fwrite(batch->images, VALUE_BYTES, batch->count * shape_size(input), out);
    fwrite(batch->labels, VALUE_BYTES, batch->count, out);
    bool ok = true;
    for (size_t i = 0; ok && i < contents.tensor_count; i++)
        ok = write_tensor(training, contents.tensors[i], out, err);
    cJSON_Delete(contents.header);
    free(contents.tensors);
    return ok && ((fflush(out) == 0 && !ferror(out)) || fail(err, "cannot write: %s", strerror(errno)));
}
