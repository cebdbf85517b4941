/* The stall in which a heartbeat is missed. Each name has a case of its own, so that one that hangs for good
 * hides no other, and a pool of threads that share a name make one incident. Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"
#include "agent/watch/inspect/unwinder.h"

/* For a new process. */
void sw_missed_beats_begin(void);

/* At every wake-up. Returns when the next is needed. */
uint64_t sw_missed_beats_work(uint64_t now);

/* At every look of the stall rule, whose counts and state then cover heartbeats too. */
void sw_missed_beats_show(struct sw_case *stall);
void sw_missed_beats_finish(struct sw_case *stall);

/* Told of every CPU sample. */
void sw_missed_beats_sampled(uint32_t tid, const struct sw_trace *trace);

/* Whether a beat is expected of the thread. Its deadline then stands in for that of an event loop. */
bool sw_thread_has_heartbeat(const struct sw_thread *thread);

/* Whether a standstill since that time is reported as a missed heartbeat, or is about to be. */
bool sw_missed_beats_cover(uint64_t since_ns);
