/* Takes the calling thread's stack: in place for as far as the cached rules reach, and the rest as a copy
 * that the watcher finishes. */
#pragma once
#include "agent/abi/events.h"
#include "agent/core/stacks/queue.h"
#include "agent/core/state/thread.h"

/* Context: signal. Sends `sample`, with its time, thread and stack filled in. A full queue counts the loss.
 */
void sw_capture_sample(struct sw_thread *self, enum sw_event event, const struct sw_sample_row *sample,
                       struct sw_registers *registers);

/* Context: hook, between sw_enter and sw_leave. Returns an interned id or a ticket, or 0 if the queue is
 * full. */
uint32_t sw_capture_stack(struct sw_thread *self, const struct sw_caller *caller);

/* sw_capture_stack that first looks among the thread's recent stacks, and adds to them if the caller comes
 * `often`. Unless it `may_copy`, the stack is cut where the cached rules end. */
uint32_t sw_capture_stack_at_once(struct sw_thread *self, const struct sw_caller *caller, bool often,
                                  bool may_copy);

/* sw_capture_stack, stored in *holder, where the watcher will replace a ticket by its id. It waits a little
 * for room in the queue, and counts the loss if there is none. */
uint32_t sw_capture_stack_into(struct sw_thread *self, const struct sw_caller *caller,
                               _Atomic uint32_t *holder);

/* sw_capture_stack_into, for a block that counts in its site's totals. If the result is a ticket, the watcher
 * adds the block, by what `peak_number` said as it was sent. */
uint32_t sw_capture_block(struct sw_thread *self, const struct sw_caller *caller, _Atomic uint32_t *holder,
                          struct sw_amount amount, uint64_t (*peak_number)(void));

/* sw_capture_stack_into, for a caller that comes by many times a second. It remembers the stack. */
uint32_t sw_capture_frequent_stack(struct sw_thread *self, const struct sw_caller *caller,
                                   _Atomic uint32_t *holder);

/* Context: hook, as the thread ends. The watcher may never have seen a brief thread, and its samples still
 * need a name. */
void sw_capture_thread_name(struct sw_thread *thread);
