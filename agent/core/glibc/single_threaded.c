#include "agent/core/glibc/single_threaded.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/direct.h"

/* The program may have a copy of the flag. The C library writes both and reads its own. */
SW_REAL_SLOT(__libc_single_threaded);
SW_REAL_SLOT(__nptl_nthreads);
SW_REAL_SLOT(pthread_create);
SW_REAL_SLOT(read);
SW_REAL_SLOT(write);

atomic_bool sw_may_call_directly;

/* From this release on, fork reads the public flag, and counts the threads anew only if that is clear. */
#define FORK_READS_FLAG 34U

static void set_flag(char value)
{
    char *own = sw_real_function(&sw_real___libc_single_threaded);
    if (own)
        __libc_single_threaded = *own = value;
    if (sw_running_release < FORK_READS_FLAG)
        *sw_multiple_threads_field() = !value;
}

static bool in_c_library(void *function)
{
    struct dl_find_object found;
    if (_dl_find_object(function, &found) != 0)
        return false;
    const char *name = basename(found.dlfo_link_map->l_name);
    return strcmp(name, "libc.so.6") == 0 || strcmp(name, "libpthread.so.0") == 0;
}

/* The first start of the watcher must show in the flag and in the count. */
static void probe(void)
{
    static bool probed;
    if (probed)
        return;
    probed = true;
    const unsigned *threads = sw_real_function(&sw_real___nptl_nthreads);
    bool is_old = sw_running_release < FORK_READS_FLAG;
    if (sw_relies_on(SW_GLIBC_THREAD_COUNT) && !is_old && (!threads || SW_PEEK(*threads) != 2))
        sw_assumption_refute(SW_GLIBC_THREAD_COUNT);
    if (sw_relies_on(SW_GLIBC_SINGLE_THREADED) &&
        (!sw_relies_on(SW_GLIBC_THREAD_COUNT) || sw_is_single_threaded() ||
         (is_old && *sw_multiple_threads_field() != 1)))
        sw_assumption_refute(SW_GLIBC_SINGLE_THREADED);
}

void sw_single_threaded_restore(void)
{
    probe();
    if (!sw_assumption_needed(SW_GLIBC_SINGLE_THREADED))
        return;
    sw_may_call_directly = sw_assumption_needed(SW_GLIBC_DIRECT_CALLS) &&
                           in_c_library(sw_real_function(&sw_real_read)) &&
                           in_c_library(sw_real_function(&sw_real_write));
    /* Another library's wrapper around pthread_create or clock_gettime would run on the watcher, and might
     * allocate there. */
    if (in_c_library(sw_real_function(&sw_real_pthread_create)) && in_c_library(clock_gettime))
        set_flag(true);
}

bool sw_single_threaded_clear(void)
{
    bool alone = sw_relies_on(SW_GLIBC_SINGLE_THREADED) && sw_is_single_threaded();
    if (alone)
        set_flag(false);
    return alone;
}

void sw_single_threaded_forked(void)
{
    unsigned *threads = sw_real_function(&sw_real___nptl_nthreads);
    if (threads && sw_relies_on(SW_GLIBC_THREAD_COUNT) && sw_is_single_threaded())
        *threads = 1;
}
