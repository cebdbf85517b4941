/* The recording of a process that has a ring. Context: tool. */
#pragma once
#include <sys/types.h>

#include "agent/abi/ring.h"
#include "analyzers/read/symbols.h"

#define SW_ANY_OWNER ((uid_t)-1)

/* Looks in the ring's output directory, at the files of this owner alone. Returns a descriptor or -1. */
int sw_open_recording_of(const struct sw_ring *ring, uid_t owner);
/* Returns `file` if it holds that process's recording. Otherwise closes it, if it is open, and returns -1. */
int sw_if_recording_of(const struct sw_ring *ring, int file);

/* From the process's perf map, if it has one. */
void sw_name_generated_code(struct sw_symbols *symbols, const struct sw_recording *recording);
