/* Memory straight from the kernel, for the tables that hooks and signal handlers use. Context: signal. */
#pragma once
#include "agent/core/base/base.h"

/* The program has asked for all future mappings to be locked, which ours need not be. */
extern atomic_bool sw_pages_would_be_locked;

/* Zeroed, and resident only once touched. NULL if the kernel refuses. */
void *sw_pages_map(size_t size);
/* The start of a file, read-only and locked in memory. NULL if the kernel refuses. */
void *sw_pages_lock_file(int file, size_t size);
void sw_pages_unmap(void *pages, size_t size);

/* Context: watcher. The mapped range after *position (0 at first), or false at the end. Only the first 1,024
 * are listed. */
bool sw_pages_next(size_t *position, uintptr_t *start, uintptr_t *end);

/* Returns *slot, mapping it first if it is NULL. Threads may race; all get the same answer. */
void *sw_pages_once(_Atomic(void *) *slot, size_t size);
