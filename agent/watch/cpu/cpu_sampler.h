/* Sets the pace of CPU sampling. Thread timers take all samples at the low rate. At the high one they cannot
 * beat the kernel's tick, so busy threads get a perf event where that is allowed. Context: watcher. */
#pragma once
#include <poll.h>

#include "agent/core/base/base.h"
#include "agent/watch/record/event_source.h"

extern const struct sw_event_source sw_source_cpu;

#define SW_MAX_PERF_RINGS 16

/* Sampling is fast while there have been more calls to speed it up than to slow it down. */
void sw_cpu_sampler_speed_up(void);
void sw_cpu_sampler_slow_down(void);
bool sw_cpu_sampler_is_fast(void);

/* Doubles the gaps of the low rate so many times. */
void sw_cpu_sampler_widen(unsigned doublings);

/* Whether a perf event has taken samples since it last became fast. */
bool sw_cpu_sampler_used_perf(void);

/* At every wake-up. Returns when it next needs one. */
uint64_t sw_cpu_sampler_work(uint64_t now);

/* Fills in what the watcher should wait for, and returns how many. */
size_t sw_cpu_sampler_descriptors(struct pollfd out[SW_MAX_PERF_RINGS]);
