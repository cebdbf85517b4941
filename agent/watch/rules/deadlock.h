/* What other rules must know, so that one cause has one headline. Context: watcher. */
#pragma once
#include <stdint.h>

struct sw_deadlocked {
    uint32_t threads, spinning; /* that were stuck at the last look */
};
extern struct sw_deadlocked sw_deadlocked;
