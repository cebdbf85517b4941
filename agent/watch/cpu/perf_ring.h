/* One perf event on one thread, whose samples the kernel copies into a ring, stack and all. No signal is
 * sent. Context: watcher. */
#pragma once
#include <linux/perf_event.h>

#include "agent/abi/events.h"
#include "agent/core/base/base.h"

struct sw_backtrace;

struct sw_perf_ring {
    int fd;
    enum sw_event event;
    uint64_t weight;    /* of one sample, unless `counted` */
    bool counted;       /* a sample weighs what the kernel has counted since the one before */
    bool kernel_frames; /* wanted, where they are permitted */
    size_t max_samples; /* the ring's capacity, a power of two; 0 for the usual number */
    /* If set, is asked whether to write each sample. `trace` is NULL for what a full ring lost. */
    bool (*screen)(enum sw_event event, uint32_t tid, uint64_t time_ns, const struct sw_backtrace *trace);
    /* sw_perf_open sets the rest. */
    int tid;
    int total_fd; /* an event that only counts, since one that samples stops when it is throttled; or negative
                   */
    bool has_chain, after_loss;
    uint64_t count;            /* all that has been written */
    uint64_t period, paced_ns; /* the period is 0 unless it is ours to change */
    uint32_t samples_when_paced;
    struct perf_event_mmap_page *page;
    size_t data_size, copy_size;
    uint32_t unloads;               /* sw_unloads before the oldest sample in it */
    uint32_t samples, short_copies; /* totals; a short copy had too little of the stack */
};

/* `attributes` says what to count and how often. Returns 0 or -errno. */
long sw_perf_open(struct sw_perf_ring *ring, struct perf_event_attr *attributes, int tid, size_t copy_size);

/* Unwinds and writes the samples that have come. */
void sw_perf_drain(struct sw_perf_ring *ring);
void sw_perf_close(struct sw_perf_ring *ring);
