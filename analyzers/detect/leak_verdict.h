/* Do a series of heap snapshots confirm that memory still grows? Pure. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "agent/abi/records.h"

/* Its rows are sorted by `stack`, which names the same stack in every snapshot. */
struct sw_leak_snapshot {
    uint64_t time_ns;
    const struct sw_heap_row *rows;
    size_t count;
};

/* Whether the whole heap, one site or the small sites together gained in every interval, beyond chance. */
bool sw_leak_confirmed(const struct sw_leak_snapshot *snapshots, size_t count);

/* Whether one site's blocks were replaced by much larger ones, as a vector's are, for a gain of `least`. */
bool sw_leak_outgrown(const struct sw_leak_snapshot *first, const struct sw_leak_snapshot *last,
                      double least);
