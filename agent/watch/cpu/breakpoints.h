/* The named events that are hardware breakpoints on functions. Context: watcher. */
#pragma once
#include "agent/abi/functions.h"
#include "agent/abi/ring.h"
#include "agent/watch/cpu/perf_ring.h"

/* Context: hook. Keeps what the launcher found, since the program may change its environment. */
void sw_breakpoints_init(void);

/* Context: signal. Whether this image has a function to watch, and so needs a recording however brief. */
bool sw_breakpoints_placed(void);

/* Keeps the function's place, which a capture request carries in its first two numbers. */
void sw_breakpoints_take_request(const struct sw_capture_request *request);

bool sw_is_breakpoint(const char *event_name);
/* Whether the event is that of --begin or --end, which have no profile of their own. */
bool sw_is_mark(const char *event_name);

/* Readies a ring, if its event is a breakpoint. Returns the size of copy to open it with. */
size_t sw_breakpoint_fit_ring(struct sw_perf_ring *ring, size_t usual_copy_size);

/* Returns 0, or an error for sw_event_explain. */
long sw_breakpoint_attributes(const char *event_name, struct perf_event_attr *attributes);
