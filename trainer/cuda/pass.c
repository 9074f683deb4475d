#include "trainer/cuda/pass.h"

#include <stdio.h>

#include "base/memory.h"

/* An event that is recorded during capture only orders the graph's work. To be timed it must be marked as
 * external. */
static void mark(const struct pass *self, cudaEvent_t event)
{
    struct gpu *gpu = self->network->gpu;
    unsigned flags = self->graphs ? cudaEventRecordExternal : cudaEventRecordDefault;
    if (event)
        (void)CUDA(gpu, cudaEventRecordWithFlags(event, gpu->stream, flags));
}

static struct layer_marks marks_of(const struct pass *self, size_t position)
{
    return self->marks ? self->marks[position] : (struct layer_marks){ 0 };
}

static void queue_segment(const struct pass *self, size_t index)
{
    struct network *network = self->network;
    struct segment segment = network->plan.segments[index];
    for (size_t i = 1; index == 0 && i < network->graph->layer_count; i++) {
        mark(self, marks_of(self, i).forward[0]);
        network_forward(network, i, true);
        mark(self, marks_of(self, i).forward[1]);
    }
    for (size_t i = segment.top; i >= segment.bottom; i--) {
        mark(self, marks_of(self, i).backward[0]);
        network_backward(network, i);
        mark(self, marks_of(self, i).backward[1]);
    }
}

static void capture_segment(struct pass *self, size_t index)
{
    struct gpu *gpu = self->network->gpu;
    if (!CUDA(gpu, cudaStreamBeginCapture(gpu->stream, cudaStreamCaptureModeThreadLocal)))
        return;
    queue_segment(self, index);
    /* The capture is ended even after a failure, or the stream would stay unusable. */
    cudaGraph_t graph = NULL;
    gpu_note_cuda(gpu, cudaStreamEndCapture(gpu->stream, &graph), "cudaStreamEndCapture");
    (void)CUDA(gpu, cudaGraphInstantiateWithFlags(&self->graphs[index], graph, 0));
    if (graph)
        cudaGraphDestroy(graph);
}

static void free_graphs(struct pass *self)
{
    for (size_t i = 0; self->graphs && i < self->network->plan.segment_count; i++)
        if (self->graphs[i])
            cudaGraphExecDestroy(self->graphs[i]);
    free(self->graphs);
    self->graphs = NULL;
}

void pass_open(struct pass *pass, struct network *network, bool timed)
{
    struct gpu *gpu = network->gpu;
    pass->network = network;
    if (timed) {
        pass->marks = xcalloc(network->graph->layer_count, sizeof *pass->marks);
        for (size_t i = 1; i < network->graph->layer_count; i++)
            for (size_t k = 0; k < 2; k++) {
                pass->marks[i].forward[k] = gpu_new_event(gpu, true);
                pass->marks[i].backward[k] = gpu_new_event(gpu, true);
            }
    }
    if (gpu->failed)
        return;
    pass->graphs = xcalloc(network->plan.segment_count, sizeof(cudaGraphExec_t));
    for (size_t i = 0; i < network->plan.segment_count; i++)
        capture_segment(pass, i);
    if (gpu->failed) {
        /* The timed pass is opened after the log's header, which has the other warnings. */
        if (timed)
            fprintf(stderr,
                    "warning: no CUDA graph could be captured, so the layers' times include launches: %s\n",
                    gpu->error.message);
        else
            strlist_printf(&gpu->warnings,
                           "no CUDA graph could be captured, so launches cost time in each step: %s",
                           gpu->error.message);
        free_graphs(pass);
        gpu_recover(gpu);
    }
}

void pass_close(struct pass *pass)
{
    free_graphs(pass);
    for (size_t i = 1; pass->marks && i < pass->network->graph->layer_count; i++)
        for (size_t k = 0; k < 2; k++) {
            gpu_free_event(pass->marks[i].forward[k]);
            gpu_free_event(pass->marks[i].backward[k]);
        }
    free(pass->marks);
}

void pass_run(struct pass *pass, struct gradient_hook hook)
{
    struct gpu *gpu = pass->network->gpu;
    const struct plan *plan = &pass->network->plan;
    for (size_t i = 0; i < plan->segment_count; i++) {
        if (pass->graphs)
            (void)CUDA(gpu, cudaGraphLaunch(pass->graphs[i], gpu->stream));
        else
            queue_segment(pass, i);
        if (hook.ready && !gpu->failed)
            hook.ready(hook.context, plan->segments[i].gradients);
    }
}

void pass_add_times(const struct pass *pass, struct layer_time *times)
{
    struct gpu *gpu = pass->network->gpu;
    for (size_t i = 1; i < pass->network->graph->layer_count; i++) {
        const struct layer_marks *marks = &pass->marks[i];
        times[i].forward_s += gpu_seconds_between(gpu, marks->forward[0], marks->forward[1]);
        times[i].backward_s += gpu_seconds_between(gpu, marks->backward[0], marks->backward[1]);
    }
}
