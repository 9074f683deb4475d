#include <criterion/criterion.h>
#include <stdint.h>
#include <string.h>

#include "trainer/cuda/plan.h"
#include "trainer/graph/model.h"

static struct graph graph;
static struct plan plan;
static struct error err;

static bool make(const char *model, size_t batch_size, size_t segment_floats)
{
    cr_assert(model_load(model, &graph, &err), "%s", err.message);
    return plan_make(&plan, &graph, batch_size, segment_floats, &err);
}

static void clean_up(void)
{
    plan_free(&plan);
    graph_free(&graph);
}

TestSuite(cuda_plan, .fini = clean_up);

static void check_fits(size_t buffer, size_t position, size_t batch_size)
{
    if (buffer != NO_BUFFER)
        cr_assert_geq(plan.buffer_values[buffer], batch_size * shape_size(graph.layers[position].shape));
}

Test(cuda_plan, buffers_hold_their_tensors_and_no_layer_overwrites_its_gradient)
{
    cr_assert(make("GoogLeNet", 3, SIZE_MAX));
    for (size_t i = 1; i < graph.layer_count; i++) {
        check_fits(plan.layers[i].output, i, 3);
        for (size_t k = 0; k < graph.layers[i].input_count; k++) {
            struct planned_edge edge = plan.layers[i].edges[k];
            check_fits(edge.part, graph.layers[i].inputs[k], 3);
            check_fits(edge.sum, graph.layers[i].inputs[k], 3);
            cr_assert_neq(edge.part, plan.layers[i].gradient);
        }
    }
    cr_assert_eq(plan.segment_count, 1);
}

Test(cuda_plan, gradients_share_a_few_buffers_and_relus_need_none)
{
    cr_assert(make("ResNet50", 128, SIZE_MAX));
    size_t outputs = 0;
    for (size_t i = 0; i < graph.layer_count; i++)
        outputs += graph.layers[i].type != LAYER_RELU;
    cr_assert_leq(plan.buffer_count - 1, outputs + 4);
}

Test(cuda_plan, segments_cover_the_layers_and_gradients_from_the_end)
{
    cr_assert(make("ResNet50", 1, 1 << 19));
    size_t top = graph.layer_count - 1;
    size_t end = graph.parameter_length;
    for (size_t i = 0; i < plan.segment_count; i++) {
        struct segment segment = plan.segments[i];
        cr_assert(segment.top == top && segment.gradients.offset + segment.gradients.count == end);
        cr_assert(segment.gradients.count >= 1 << 19 || i + 1 == plan.segment_count);
        cr_assert_eq(graph.layers[segment.bottom].weights.offset, segment.gradients.offset);
        top = segment.bottom - 1;
        end = segment.gradients.offset;
    }
    cr_assert(plan.segment_count > 10 && top == 0 && end == 0);
}

Test(cuda_plan, a_tensor_too_large_to_index_is_refused)
{
    cr_assert_not(make("VGG16", 669, SIZE_MAX));
    cr_assert_not_null(strstr(err.message, "a batch of at most 668"), "%s", err.message);
}
