/* Records single calls while `io` or `lock` is profiled. A call is logged once, as it returns. Until then it
 * lies in its thread's state: there the watcher finds the calls that block, and the thread's next call or its
 * end finds those that it has left by longjmp or cancellation. Context: hook. Every function keeps errno. */
#pragma once
#include "agent/core/calls/call_log.h"

#define SW_CALL_SERIAL(tag) ((uint32_t)((tag) >> 8))

/* After sw_call_begin. `entry_ns` is 0 if the clock has not been read. `detail` is as for sw_io_begin, or the
 * tid that holds a lock. */
struct sw_open_call *sw_open_call_begin(struct sw_thread *self, enum sw_call_function function,
                                        uint64_t entry_ns, uintptr_t detail);

/* Before the call is logged. `call` is NULL if it began before the recording of calls did. Returns when it
 * began, or 0. */
uint64_t sw_open_call_end(struct sw_thread *self, struct sw_open_call *call, uint64_t tag);

/* For a thread that ends. */
void sw_open_calls_leave(struct sw_thread *self);

/* Context: signal. What is known of a call that has not returned, apart from its stack and target. */
struct sw_call_row sw_open_call_row(const struct sw_open_call *call, int tid);

/* An interned id or a ticket, or 0 where it would cost much. It never waits. */
uint32_t sw_open_call_stack(struct sw_thread *self, const struct sw_caller *caller);
