#include <criterion/criterion.h>

#include "base/memory.h"
#include "trainer/graph/model.h"

static const struct {
    const char *name;
    size_t parameters;
} published[] = {
    { "CaffeNet", 60965224 }, { "GoogLeNet", 6998552 },   { "LeNet", 431080 },
    { "MLP", 1276810 },       { "MobileNetV2", 3504872 }, { "ResNet18", 11689512 },
    { "ResNet32", 464154 },   { "ResNet50", 25557032 },   { "VGG16", 138357544 },
};

Test(models, have_their_published_sizes)
{
    for (size_t i = 0; i < COUNT_OF(published); i++) {
        struct graph graph = { 0 };
        struct error err;
        cr_assert(model_load(published[i].name, &graph, &err), "%s", err.message);
        cr_expect_eq(graph_parameter_count(&graph), published[i].parameters, "%s has %zu", published[i].name,
                     graph_parameter_count(&graph));
        graph_free(&graph);
    }
}
