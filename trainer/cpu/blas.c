#include "trainer/cpu/blas.h"

#include <cblas.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "trainer/cpu/kernels.h"

/* OpenBLAS reserves a buffer for each thread, and if a ulimit refuses one it tries again for ever. It takes
 * the first buffers while it is loaded, before main, so only a timer can end that loop. The timer counts
 * processor time, so a busy machine cannot set it off; a reservation that succeeds takes milliseconds. */
enum { PATIENCE_S = 1 };

static void give_up(int signal_number)
{
    (void)signal_number;
    static const char message[] =
        "reference_train: error: out of memory: OpenBLAS reserves 128 MiB for each thread, which is more "
        "than ulimit -v or -d leaves; allow more, or lower both OMP_NUM_THREADS and --threads\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_BAD_INPUT);
}

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool memory_is_limited(void)
{
    return is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
}

static void start_watching(void)
{
    if (!memory_is_limited())
        return;
    signal(SIGPROF, give_up);
    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = PATIENCE_S }, NULL);
}

/* The loader runs a program's .preinit_array before its libraries start, and its constructors after them. */
__attribute__((used, section(".preinit_array"))) static void (*const before_libraries)(void) = start_watching;

__attribute__((constructor)) static void stop_watching(void)
{
    if (!memory_is_limited())
        return;
    setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
    signal(SIGPROF, SIG_DFL);
}

/* OpenBLAS takes a buffer for each thread that it is given, and keeps it mapped when the threads are lowered
 * again. A product needs one buffer more than it has threads. */
void blas_reserve(int threads)
{
    if (!memory_is_limited())
        return;
    start_watching();
    openblas_set_num_threads(threads + 1);
    openblas_set_num_threads(1);
    stop_watching();
}

/* Only an OpenBLAS that picks its kernel at run time has these. */
void gotoblas_dynamic_init(void) __attribute__((weak));
void gotoblas_dynamic_quit(void) __attribute__((weak));

static void replace_fallback_kernel(void)
{
    const char *best = kernels_available()[0]->name;
    const char *core = text_equal(best, "avx512") ? "SkylakeX" : text_equal(best, "avx2") ? "Haswell" : NULL;
    if (!core || !text_equal(openblas_get_corename(), "Prescott") || getenv("OPENBLAS_CORETYPE") ||
        !gotoblas_dynamic_init || !gotoblas_dynamic_quit)
        return;
    setenv("OPENBLAS_CORETYPE", core, 1);
    gotoblas_dynamic_quit();
    gotoblas_dynamic_init();
    unsetenv("OPENBLAS_CORETYPE");
}

const char *blas_prepare(int threads)
{
    replace_fallback_kernel();
    openblas_set_num_threads(threads);
    return openblas_get_corename();
}
