/* Samples the named events, each with a perf event and a ring on every thread. Context: watcher. */
#pragma once
#include <poll.h>

#include "agent/core/base/base.h"

#define SW_MAX_NAMED_RINGS 512

/* An event, from sw_event_claim, is sampled while it has had more starts than stops. A start that fails
 * leaves a note and returns -errno, and needs its stop all the same. */
long sw_named_sampler_start(int event);
void sw_named_sampler_stop(int event);

/* At every wake-up: drains the rings, and gives new threads theirs. */
void sw_named_sampler_work(void);

/* Fills in what the watcher should wait for, and returns how many. */
size_t sw_named_sampler_descriptors(struct pollfd out[SW_MAX_NAMED_RINGS]);
