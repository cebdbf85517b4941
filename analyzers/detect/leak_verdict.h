/* Do a series of heap snapshots confirm that memory still grows? Pure. Context: watcher. */
#pragma once
#include <stddef.h>

#include "agent/abi/records.h"

/* Its rows are sorted by `stack`, which names the same stack in every snapshot. */
struct sw_leak_snapshot {
    uint64_t time_ns;
    const struct sw_heap_row *rows;
    size_t count;
};

enum sw_leak_verdict {
    SW_LEAK_STOPPED,
    SW_LEAK_UNSURE, /* the gain is within the error of sampling; wider gaps would tell */
    SW_LEAK_CONFIRMED,
};

enum sw_leak_verdict sw_judge_leak(const struct sw_leak_snapshot *snapshots, size_t count);
