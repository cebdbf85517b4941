/* Follows the recording of one watched process, and diagnoses its latest incidents as the reporter would. It
 * writes nothing, and needs no launcher. Context: tool. */
#pragma once
#include "agent/abi/ring.h"
#include "analyzers/read/symbols.h"
#include "injector/top/detail.h"

struct sw_recorded {
    const struct sw_ring *ring;
    struct sw_symbols *symbols;
    struct sw_recording *recording; /* NULL until it is found */
    struct sw_map left_out;         /* from the numbers of suppressed incidents to their revisions */
    size_t named_stacks;            /* when the perf map was last read */
    int64_t named_ms;
};

/* Brings `ending` and `incidents` up to date, from what the last call left there. */
void sw_recorded_update(struct sw_recorded *recorded, struct sw_top_detail *detail);
