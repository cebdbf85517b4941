/* Takes in what hooks add up about locks, for the lock profile and for a contention capture.
 * Context: watcher. */
#pragma once
#include "agent/core/locks/lock_tally.h"
#include "agent/watch/record/event_source.h"

/* As in struct sw_event_source, for the sums of the event `lock`. */
const char *sw_lock_profile_start(const struct sw_capture_request *request);
void sw_lock_profile_flush(bool last);
void sw_lock_profile_stop(void);

/* The timed wait for a lock that the thread is in. Returns when it began, or 0 if there is none. */
uint64_t sw_lock_wait_in_progress(struct sw_thread *thread, struct sw_call *call);

/* The time that the thread has waited for locks, with a wait in progress. */
uint64_t sw_lock_time_waited(struct sw_thread *thread, uint64_t now);

/* To be called often, and with `all` at each end of a capture. */
void sw_lock_profile_collect(bool all);

/* From begin to end, sums are also kept as an incident's evidence. Incident 0 discards it. */
bool sw_lock_evidence_begin(uint64_t now);
void sw_lock_evidence_end(uint32_t incident);
void sw_lock_evidence_add(const struct sw_lock_sum *sum);
/* Adds the waits in progress, and returns all the waiting within the capture that was not excused. */
uint64_t sw_lock_evidence_complete(uint64_t now);
