/* Tells a write whose reader has given up from one whose reader is slow. Context: watcher. */
#pragma once
#include "agent/watch/io/slow_calls.h"

/* For a blocked write to a pipe or socket. Sets SW_IO_UNREAD in the call's head, and `reader` if that is
 * known, once the write counts as a hang. */
void sw_stuck_write_check(struct sw_slow_call *call, uint64_t now);
