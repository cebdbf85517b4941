/* Finds a thread's thread-local storage through glibc's table of it, with checked reads. Context: watcher. */
#pragma once
#include "agent/core/base/sandbox.h"
#include "agent/core/glibc/assumptions.h"

/* Sets where the variables of a module lie, counting from 1; the address may be invalid for a module that the
 * thread has not used. False past the last. `thread` is a pthread_t. */
static inline bool sw_thread_locals_of(uintptr_t thread, size_t module, uintptr_t *block)
{
    const size_t entry = 2 * sizeof(void *);
    uintptr_t table = 0, count = 0;
    return sw_relies_on(SW_GLIBC_THREAD_LAYOUT) &&
           sw_copy_checked(&table, thread + sizeof(void *), sizeof table) &&
           sw_copy_checked(&count, table - entry, sizeof count) && module <= count &&
           sw_copy_checked(block, table + module * entry, sizeof *block);
}
