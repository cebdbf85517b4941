/* Keeps glibc's single-threaded fast paths for a program with one thread, though the watcher is a second.
 * That is faster (no locked instructions in malloc, mutexes or shared_ptr), and safer: fork from a signal
 * handler takes no allocator lock. This is sound because the watcher shares no state of glibc with the
 * program. Before 2.36, malloc and mutexes read a hidden flag, which is left alone: only fork gains. Context:
 * hook. */
#pragma once
#include <stdbool.h>
#include <sys/single_threaded.h>

#include "agent/core/glibc/layout.h"

/* Before 2.32 glibc has no such flag. */
#pragma weak __libc_single_threaded

/* Whether the C library takes the process to have one thread. */
static inline bool sw_is_single_threaded(void)
{
    return &__libc_single_threaded ? __libc_single_threaded
                                   : sw_relies_on(SW_GLIBC_SINGLE_THREADED) && !*sw_multiple_threads_field();
}

/* Sets glibc's flag again. Only for a caller that saw it set before it started the watcher or made it known.
 */
void sw_single_threaded_restore(void);

/* Clears glibc's flag, so that setuid and its like reach the watcher. Returns whether the flag was set. */
bool sw_single_threaded_clear(void);

/* In the child of fork. The C library counts the threads anew only if it knew of two, and a count that is too
 * high would have the last thread end without calling exit. */
void sw_single_threaded_forked(void);
