/* Carries finished calls from the program's threads to the watcher, in order, at a bounded rate. Nobody
 * waits. The log starts again from its first slot whenever the watcher has caught up, so it is only as large
 * as the largest backlog. */
#pragma once
#include "agent/core/state/thread.h"

/* Each allowance is a burst, and grows back at a steady rate. A long call whose own sort has none left uses
 * the third, so that a flood hides neither the other sort nor the calls that matter most. */
enum sw_call_allowance { SW_ALLOW_IO, SW_ALLOW_LOCKS, SW_ALLOW_LONG, SW_ALLOWANCES };
#define SW_LONG_CALL (10 * SW_MILLISECOND)
#define SW_ALLOWANCE_OF(wait_kind) (SW_IS_LOCK_WAIT(wait_kind) ? SW_ALLOW_LOCKS : SW_ALLOW_IO)

/* In `row`, the stack is an interned id or a ticket, a lock is its address, and the target is an index of
 * io_targets.h. */
struct sw_logged_call {
    struct sw_call_row row;
    uintptr_t pc; /* stands in for a stack of 0 */
    uint32_t thread;
};

/* Context: hook. Whether a call may be added. One that may not is counted as lost. */
bool sw_call_log_admit(struct sw_thread *self, enum sw_wait_kind kind, uint64_t length_ns);
/* Context: hook, after sw_call_log_admit. `name` is NULL, or a target that has no index. */
void sw_call_log_add(struct sw_thread *self, const struct sw_logged_call *call, const char *name);

/* Context: hook. Whether the stack of a call from here may be copied for the watcher to finish. */
bool sw_call_log_may_copy(const struct sw_caller *caller);
void sw_call_log_copied(const struct sw_caller *caller);

/* Context: signal. How many calls have been admitted, and how many lost of I/O or of locks. */
uint64_t sw_call_log_admitted(void);
uint64_t sw_call_log_lost(enum sw_call_allowance sort);

/* Context: watcher. Counts a call that the watcher had to drop. */
void sw_call_log_lose(enum sw_wait_kind kind);

/* Context: watcher. Hands over the calls, with "" for no name. It stops at one that is half written, unless
 * that is old or this is the `last` time. */
void sw_call_log_drain(void (*take)(struct sw_logged_call *call, const char *name), bool last);

/* Context: watcher. At every look. */
void sw_call_log_renew(uint64_t now);

/* Context: watcher. Unmaps the log if it is empty, for a program that has limited its address space. */
void sw_call_log_shrink(void);

/* Context: hook, in the child of fork. */
void sw_call_log_forked(void);
