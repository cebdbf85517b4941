/* Takes in what hooks add up about locks, for the lock profile and for a contention capture.
 * Context: watcher. */
#pragma once
#include "agent/core/locks/lock_tally.h"
#include "agent/watch/totals/sources.h"

extern const struct sw_source sw_source_lock;

/* The timed wait for a lock that the thread is in. Returns when it began, or 0 if there is none. */
uint64_t sw_lock_wait_in_progress(struct sw_thread *thread, struct sw_call *call);

/* The time that the thread has waited for locks, with a wait in progress. */
uint64_t sw_lock_time_waited(struct sw_thread *thread, uint64_t now);

void sw_lock_profile_begin(void);
/* Often, and with `all` at each end of a capture. */
void sw_lock_profile_collect(bool all);
/* Once an interval, and at the end. */
void sw_lock_profile_update(bool last);
/* At each look, and at the end: the sample of waits that is taken whatever is profiled. */
void sw_lock_samples_write(void);

/* Between these two, sums are also kept as an incident's evidence. Incident 0 discards it. */
bool sw_lock_evidence_begin(uint64_t now);
void sw_lock_evidence_end(uint32_t incident);
void sw_lock_evidence_add(const struct sw_lock_sum *sum);
/* Adds the waits in progress, and returns all the waiting within the capture that was not excused. */
uint64_t sw_lock_evidence_complete(uint64_t now);
