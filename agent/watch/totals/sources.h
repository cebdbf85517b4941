/* The one table of where each event's samples come from. Users of a source are counted, so that `--profile`,
 * a rule and a capture on request can overlap. Hooks ask sw_profiling. Context: watcher. */
#pragma once
#include "agent/abi/events.h"
#include "agent/abi/ring.h"
#include "agent/core/base/base.h"

/* For any event from sw_event_claim. Returns NULL, and then sw_source_stop must follow; or a sentence that
 * says why not. Samples from before a start are written by it, and those from before a stop by that. */
const char *sw_source_start(enum sw_event event, const struct sw_capture_request *request);
void sw_source_stop(enum sw_event event);
