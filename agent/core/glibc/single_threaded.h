/* Lets a program with one thread keep the C library's single-threaded ways, though the watcher is a second.
 * That is faster (no locked instructions in malloc, mutexes or shared_ptr), and it is safer: fork from a
 * signal handler takes no allocator lock. It is sound because the watcher shares no state of the C library
 * with the program. Context: hook. */
#pragma once
#include <stdbool.h>
#include <sys/single_threaded.h>

/* Whether the C library takes the process to have one thread. */
static inline bool sw_seems_alone(void)
{
    return __libc_single_threaded;
}

/* Makes it think so again. Only for a caller that saw sw_seems_alone before it made the watcher known. */
void sw_seem_alone(void);

/* Makes the watcher known, so that setuid and its like reach it. Returns what sw_seems_alone did. */
bool sw_admit_watcher(void);

/* In the child of fork. The C library counts the threads anew only if it knew of two, and a count that is too
 * high would have the last thread end without calling exit. */
void sw_single_threaded_forked(void);
