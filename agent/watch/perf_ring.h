/* One perf event on one thread, whose samples the kernel copies into a ring, stack and all. No signal is
 * sent. Context: watcher. */
#pragma once
#include <linux/perf_event.h>

#include "agent/abi/events.h"
#include "agent/core/base.h"

struct sw_perf_ring {
    int fd;
    enum sw_event event;
    uint64_t weight; /* of one sample */
    struct perf_event_mmap_page *page;
    size_t data_size, copy_size;
    uint32_t unloads;               /* sw_unloads before the oldest sample in it */
    uint32_t samples, short_copies; /* so far; the second had too little of the stack */
};

/* `attributes` says what to count and how often. Returns 0 or -errno. */
long sw_perf_open(struct sw_perf_ring *ring, struct perf_event_attr *attributes, int tid, size_t copy_size);

/* Unwinds and writes the samples that have come. */
void sw_perf_drain(struct sw_perf_ring *ring);
void sw_perf_close(struct sw_perf_ring *ring);
