/* Finishes the walks that the program's threads began, learning rules as it goes. Context: watcher or
 * tool. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/stacks/queue.h"
#include "agent/core/stacks/walk.h"
#include "agent/core/state/thread.h"

struct sw_backtrace {
    uint32_t count, flags;
    bool ran_out; /* it was cut because the copy was too short */
    bool lacked_register;
    uint32_t resumable_count; /* the frames before the one that ran out */
    uint64_t frames[SW_STACK_MAX_FRAMES];
    uintptr_t stack_pointers[SW_STACK_MAX_FRAMES]; /* of the frames that the watcher walked */
};

/* Adds to the frames that `trace` has. `unloads` is sw_unloads at the time of the copy. */
void sw_unwind(struct sw_backtrace *trace, struct sw_registers *registers, const struct sw_stack_window *copy,
               uint32_t unloads);

void sw_unwind_message(struct sw_backtrace *trace, struct sw_message *message);

/* Walks the stack of a thread that is not running, or not in those frames. `thread` may be NULL. */
void sw_unwind_live(struct sw_backtrace *trace, struct sw_registers *registers,
                    const struct sw_thread *thread);

/* Completes a trace that stopped short with `rest`, which was walked from the frame where it stopped. */
void sw_backtrace_resume(struct sw_backtrace *trace, const struct sw_backtrace *rest);

/* Where the function that holds this frame starts, or 0. */
uintptr_t sw_function_of(uint64_t frame);

/* A call that was left by longjmp or cancellation soon has its return address overwritten. */
bool sw_still_in_call(const struct sw_caller *caller);
