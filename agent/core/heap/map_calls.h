/* The calls that the mmap profile counts, on their way from the hooks to the watcher. */
#pragma once
#include "agent/abi/sample_labels.h"
#include "agent/core/state/thread.h"

struct sw_map_call {
    uint64_t time_ns, bytes;
    uint32_t stack; /* interned, or 0 */
    uint32_t tid;   /* 0 for a thread that the agent has not met */
    enum sw_sample_label label;
};

/* Context: hook. Gives no thread a state. If there is no room, the loss is counted. */
void sw_map_call_send(enum sw_sample_label label, size_t bytes, const struct sw_caller *caller);

/* Context: watcher. Hands over each call whose stack is finished. */
void sw_map_calls_drain(void (*receive)(const struct sw_map_call *call));

/* Context: hook, in the child of fork. */
void sw_map_calls_forked(void);
