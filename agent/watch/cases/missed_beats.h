/* The stall in which a heartbeat is missed. Each name has a case of its own, so that one that hangs for good
 * hides no other, and a pool of threads that share a name make one incident. Context: watcher. */
#pragma once
#include "agent/core/state/thread.h"
#include "agent/watch/cases/cases.h"

/* At every look of the stall rule, whose counts and state then cover heartbeats too. */
void sw_missed_beats_show(struct sw_case *stall);
void sw_missed_beats_finish(struct sw_case *stall);

/* Whether a beat is expected of the thread. Its deadline then stands in for that of an event loop. */
bool sw_thread_has_heartbeat(const struct sw_thread *thread);

/* Whether a stall of all threads since that time is reported as a missed heartbeat, or is about to be. */
bool sw_missed_beats_cover(uint64_t since_ns);
