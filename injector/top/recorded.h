/* Follows the recording of one watched process, and diagnoses its latest incidents as the reporter would. It
 * writes nothing, and needs no launcher. Context: tool. */
#pragma once
#include "analyzers/read/symbols.h"
#include "injector/top/model.h"

struct sw_recorded {
    const struct sw_top_process *process;
    struct sw_symbols *symbols;
    struct sw_recording *recording; /* NULL until it is found */
    struct sw_map left_out;         /* from the numbers of suppressed incidents to their revisions */
    size_t named_stacks;            /* when the perf map was last read */
    int64_t named_ms;
};

/* Looks for the recording. Root becomes the process's user; false if it could not, and must read nothing. */
bool sw_recorded_open(struct sw_recorded *recorded);

/* Brings `ending` and `incidents` up to date, from what the last call left there. */
void sw_recorded_update(struct sw_recorded *recorded, struct sw_top_detail *detail);
