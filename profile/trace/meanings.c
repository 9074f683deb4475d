#include "profile/trace/meanings.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/utf8.h"
#include "profile/trace/python_frames.h"

/* A kernel's name can have thousands of characters of template arguments. */
enum { LONGEST_NAME = 240 };

static const struct category {
    const char *name;
    enum role role;
    enum phase phase;
} categories[] = {
    { "python_function", ROLE_FUNCTION, PHASE_COUNT },
    { "cpu_op", ROLE_OPERATOR, PHASE_COUNT },
    { "cuda_runtime", ROLE_LAUNCH, PHASE_COUNT },
    { "kernel", ROLE_COMPUTE, PHASE_COUNT },
    { "cuda_driver", ROLE_LAUNCH, PHASE_COUNT },
    { "user_annotation", ROLE_RANGE, PHASE_COUNT },
    { "gpu_memcpy", ROLE_COPY, PHASE_COUNT },
    { "gpu_memset", ROLE_COMPUTE, PHASE_COUNT },
    { "hip_runtime", ROLE_LAUNCH, PHASE_COUNT },
    { "xpu_runtime", ROLE_LAUNCH, PHASE_COUNT },
    { "mtia_runtime", ROLE_LAUNCH, PHASE_COUNT },
    { "privateuse1_runtime", ROLE_LAUNCH, PHASE_COUNT },
    /* PyTorch until 2022, and Paddle */
    { "Operator", ROLE_OPERATOR, PHASE_COUNT },
    { "Runtime", ROLE_LAUNCH, PHASE_COUNT },
    { "Memcpy", ROLE_COPY, PHASE_COUNT },
    { "Memset", ROLE_COMPUTE, PHASE_COUNT },
    /* torch.autograd.profiler without Kineto has no categories, and these for process ids */
    { "CPU functions", ROLE_OPERATOR, PHASE_COUNT },
    { "CUDA functions", ROLE_LAUNCH, PHASE_COUNT },
    /* Paddle */
    { "ProfileStep", ROLE_STEP, PHASE_COUNT },
    { "CudaRuntime", ROLE_LAUNCH, PHASE_COUNT },
    { "PythonUserDefined", ROLE_RANGE, PHASE_COUNT },
    { "Dataloader", ROLE_PHASE, PHASE_DATA },
    { "Forward", ROLE_PHASE, PHASE_FORWARD },
    { "Backward", ROLE_PHASE, PHASE_BACKWARD },
    { "Optimization", ROLE_PHASE, PHASE_OPTIMIZER },
    { "Communication", ROLE_PHASE, PHASE_COMMUNICATION },
};

/* The names that the frameworks give, by how they start. */
static const struct category known_starts[] = {
    { "ProfilerStep#", ROLE_STEP, PHASE_COUNT },
    { "enumerate(DataLoader)", ROLE_PHASE, PHASE_DATA },
    { "enumerate(DataPipe)", ROLE_PHASE, PHASE_DATA },
    { "Optimizer.step#", ROLE_PHASE, PHASE_OPTIMIZER },
    { "Optimizer.zero_grad#", ROLE_CLEARING, PHASE_OPTIMIZER },
    { "autograd::engine::", ROLE_OPERATOR, PHASE_BACKWARD },
    { "torch::autograd::AccumulateGrad", ROLE_OPERATOR, PHASE_BACKWARD },
    { "torch.distributed.ddp.reducer::", ROLE_OPERATOR, PHASE_BACKWARD },
    { "c10d::", ROLE_OPERATOR, PHASE_COMMUNICATION },
    { "_c10d_functional::", ROLE_OPERATOR, PHASE_COMMUNICATION },
    { "record_param_comms", ROLE_OPERATOR, PHASE_COMMUNICATION },
    { "nccl:", ROLE_PHASE, PHASE_COMMUNICATION },
    { "gloo:", ROLE_BACKGROUND, PHASE_COMMUNICATION },
    { "mpi:", ROLE_BACKGROUND, PHASE_COMMUNICATION },
};

/* The names that people give their ranges, by their last letters: "## data_load ##", "model.forward". */
static const struct category known_ends[] = {
    { "forward", ROLE_PHASE, PHASE_FORWARD },       { "forwardpass", ROLE_PHASE, PHASE_FORWARD },
    { "backward", ROLE_PHASE, PHASE_BACKWARD },     { "backwardpass", ROLE_PHASE, PHASE_BACKWARD },
    { "optimizer", ROLE_PHASE, PHASE_OPTIMIZER },   { "optimizerstep", ROLE_PHASE, PHASE_OPTIMIZER },
    { "zerograd", ROLE_CLEARING, PHASE_OPTIMIZER }, { "dataload", ROLE_PHASE, PHASE_DATA },
    { "dataloader", ROLE_PHASE, PHASE_DATA },       { "dataloading", ROLE_PHASE, PHASE_DATA },
    { "dataloadernext", ROLE_PHASE, PHASE_DATA },   { "loaddata", ROLE_PHASE, PHASE_DATA },
    { "loadbatch", ROLE_PHASE, PHASE_DATA },        { "getbatch", ROLE_PHASE, PHASE_DATA },
    { "waitforbatch", ROLE_PHASE, PHASE_DATA },
};

static const char *const reading_operators[] = { "aten::item",       "aten::_local_scalar_dense",
                                                 "aten::is_nonzero", "aten::detach",
                                                 "detach",           NULL };

int category_find(const char *category)
{
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (strcasecmp(category, categories[i].name) == 0)
            return (int)i;
    return -1;
}

static const struct category *find_start(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(known_starts); i++)
        if (text_starts_with(name, known_starts[i].name))
            return &known_starts[i];
    return NULL;
}

static const struct category *find_end(const char *name)
{
    char letters[LONGEST_NAME + 1];
    size_t length = 0;
    for (; *name; name++)
        if (isalpha((unsigned char)*name))
            letters[length++] = (char)tolower((unsigned char)*name);
    letters[length] = '\0';
    if (strstr(letters, "forward") && strstr(letters, "backward"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(known_ends); i++)
        if (text_ends_with(letters, known_ends[i].name))
            return &known_ends[i];
    return NULL;
}

static void describe_host_event(struct meaning *meaning, const char *name)
{
    const struct category *known = find_start(name);
    const struct category *ending = known || strstr(name, "::") ? NULL : find_end(name);
    if (known || (ending && meaning->role == ROLE_RANGE)) {
        meaning->role = (known ? known : ending)->role;
        meaning->phase = (known ? known : ending)->phase;
    } else if (ending && ending->phase == PHASE_BACKWARD) {
        meaning->phase = PHASE_BACKWARD; /* a node of autograd, such as AddmmBackward0 */
    }
    meaning->only_reads = text_index(name, reading_operators) >= 0;
}

static enum role role_of_kernel(const char *name)
{
    if (strcasestr(name, "nccl") || strcasestr(name, "rccl"))
        return ROLE_COMMUNICATION;
    return strstr(name, "__amd_rocclr_copy") ? ROLE_COPY : ROLE_COMPUTE;
}

static const char *keep(struct meanings *meanings, const char *text)
{
    return text ? names_text(&meanings->texts, names_add(&meanings->texts, text, strlen(text))) : NULL;
}

static struct meaning describe(struct meanings *meanings, const struct category *category, char *name)
{
    struct meaning meaning = { category->role, category->phase, .frame = { FRAME_OPERATOR, name } };
    if (meaning.role == ROLE_OPERATOR || meaning.role == ROLE_RANGE) {
        describe_host_event(&meaning, name);
    } else if (meaning.role == ROLE_COMPUTE || meaning.role == ROLE_COPY) {
        meaning.role = meaning.role == ROLE_COPY ? ROLE_COPY : role_of_kernel(name);
        meaning.frame = (struct frame){ FRAME_KERNEL, text_starts_with(name, "void ") ? name + 5 : name };
    } else if (meaning.role == ROLE_LAUNCH) {
        meaning.uses_card =
            strcasestr(name, "launch") || !(text_starts_with(name, "cu") || text_starts_with(name, "hip"));
    } else if (meaning.role == ROLE_FUNCTION && !python_frame_read(name, &meaning.frame)) {
        meaning.role = ROLE_NONE;
    }
    meaning.frame.name = keep(meanings, meaning.frame.name);
    meaning.frame.file = keep(meanings, meaning.frame.file);
    return meaning;
}

/* Takes off what differs between two events of one kind: a step's number, an object's address, and the
 * duration that Paddle appends, as in "matmul dygraph[1.2 ms]". */
static void cut_particulars(enum role role, char *name)
{
    char *cut = NULL;
    if (role == ROLE_FUNCTION)
        cut = name[0] == '<' ? strstr(name, " at 0x") : NULL;
    else if (text_starts_with(name, "ProfilerStep#"))
        cut = strchr(name, '#') + 1;
    else if (text_ends_with(name, " ms]") || text_ends_with(name, " us]"))
        cut = strrchr(name, '[');
    if (cut)
        *cut = '\0';
    if (role == ROLE_STEP)
        name[0] = '\0';
    else if (role != ROLE_FUNCTION && strnlen(name, LONGEST_NAME + 1) > LONGEST_NAME)
        name[utf8_char_start(name, LONGEST_NAME)] = '\0';
}

uint32_t meanings_add(struct meanings *meanings, int category, char *name)
{
    cut_particulars(categories[category].role, name);
    buf_truncate(&meanings->key, 0);
    buf_add_char(&meanings->key, (char)category);
    buf_add_text(&meanings->key, name);
    uint32_t number = names_add(&meanings->keys, meanings->key.data, meanings->key.length);
    if (number == meanings->count)
        *ARRAY_PUSH(meanings->items, meanings->count) = describe(meanings, &categories[category], name);
    return number;
}

uint32_t meanings_add_site(struct meanings *meanings, char *call_stack)
{
    int functions = category_find("python_function");
    for (char *frame; (frame = strsep(&call_stack, ";"));) {
        uint32_t number = meanings_add(meanings, functions, frame);
        if (meanings->items[number].frame.kind == FRAME_OWN)
            return number;
    }
    return NO_NAME;
}

void meanings_free(struct meanings *meanings)
{
    free(meanings->items);
    names_free(&meanings->keys);
    names_free(&meanings->texts);
    buf_free(&meanings->key);
}
