/* Writes single I/O calls and lock waits (agent/abi/calls.h): those that threads have logged, and those that
 * they are blocked in. Context: watcher. */
#pragma once
#include "agent/abi/records.h"
#include "agent/watch/record/event_source.h"

/* At every wake-up. */
void sw_call_profile_collect(void);

/* As in struct sw_event_source, for `io` and `lock`. */
void sw_call_profile_flush(bool last);
void sw_call_profile_stop(void);

/* Context: hook. Whether a brief process is to have a recording for the sake of its calls. Where there is no
 * room for one, they are counted as lost. */
bool sw_call_profile_needs_recording(enum sw_end_kind kind);

extern const struct sw_event_source sw_source_io;
