/* Publishes the counters in shared memory (agent/abi/ring.h). Context: watcher. */
#pragma once
#include "agent/abi/ring.h"
#include "agent/core/base/private_heap.h"
#include "agent/watch/record/feature.h"

/* In the watcher's own table of descriptors; or negative. */
extern int sw_ring_fd;

/* For a new process. */
void sw_ring_reset(void);

/* Creates the ring, unless it is there or could not be made. */
void sw_ring_open(void);
/* `meters` is from sw_meters_describe, or NULL. */
void sw_ring_publish(const struct sw_reading *reading, const struct sw_ring_rule *rules, uint32_t rule_count,
                     const struct sw_vector *meters);
void sw_ring_set_kin(const struct sw_kin_head *kin);
void sw_ring_close(void);

/* Copies the request that waits in the ring, and returns its ticket; or 0 if there is none. */
uint64_t sw_request_slot_read(struct sw_capture_request *request);
void sw_request_slot_answer(uint64_t ticket, const struct sw_answer *answer);
