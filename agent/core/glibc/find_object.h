/* _dl_find_object, which glibc has from 2.35 on. The linker sends the agent's calls of it here. Like glibc's,
 * the fallback takes no lock. Context: signal, after the first call. */
#pragma once
#include <dlfcn.h>

#include "agent/core/base/base.h"

/* Returns how many bytes from the start were readable. */
typedef size_t sw_memory_reader(void *to, uintptr_t from, size_t size);

/* For an address whose module another thread may be unloading, `reader` must never fault. */
int sw_find_object(void *address, struct dl_find_object *found, sw_memory_reader *reader);
