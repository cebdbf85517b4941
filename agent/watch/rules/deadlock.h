/* What the deadlock rule has found, so that other rules do not report the same cause. Context: watcher. */
#pragma once
#include <stdint.h>

struct sw_deadlocked {
    uint32_t threads, spinning; /* that were stuck at the last look */
};
extern struct sw_deadlocked sw_deadlocked;
