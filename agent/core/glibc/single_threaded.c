#include "agent/core/glibc/single_threaded.h"

#include <dlfcn.h>

#include "agent/core/glibc/direct.h"

/* The program may have a copy of the flag. The C library writes both and reads its own. */
SW_REAL_SLOT(__libc_single_threaded);
SW_REAL_SLOT(__nptl_nthreads);
SW_REAL_SLOT(pthread_create);
SW_REAL_SLOT(read);
SW_REAL_SLOT(write);

atomic_bool sw_may_call_directly;

static void set_flag(char value)
{
    char *own = sw_real_function(&sw_real___libc_single_threaded);
    __libc_single_threaded = *own = value;
}

static bool in_c_library(void *function)
{
    struct dl_find_object library, found;
    return _dl_find_object(sw_real_function(&sw_real___libc_single_threaded), &library) == 0 &&
           _dl_find_object(function, &found) == 0 && found.dlfo_link_map == library.dlfo_link_map;
}

void sw_single_threaded_restore(void)
{
    sw_may_call_directly =
        in_c_library(sw_real_function(&sw_real_read)) && in_c_library(sw_real_function(&sw_real_write));
    /* Another library's wrapper around pthread_create or clock_gettime would run on the watcher, and might
     * allocate there. */
    if (in_c_library(sw_real_function(&sw_real_pthread_create)) && in_c_library(clock_gettime))
        set_flag(true);
}

bool sw_single_threaded_clear(void)
{
    bool alone = sw_is_single_threaded();
    if (alone)
        set_flag(false);
    return alone;
}

void sw_single_threaded_forked(void)
{
    unsigned *threads = sw_real_function(&sw_real___nptl_nthreads);
    if (threads && sw_is_single_threaded())
        *threads = 1;
}
