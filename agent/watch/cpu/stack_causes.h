/* Turns stacks into evidence of a cause. Their keys are functions, so that a cause is the same wherever in a
 * function it lies. Context: watcher. */
#pragma once
#include "agent/watch/inspect/unwinder.h"
#include "analyzers/detect/cause.h"

/* `stack` is an interned id, a ticket or 0. */
void sw_cause_add_stack(struct sw_cause *cause, uint32_t stack, double weight);

enum sw_cpu_listener { SW_LISTENER_CPU, SW_LISTENER_STALL, SW_LISTENER_COUNT };

/* From now on adds the CPU samples of a thread, or with tid 0 of all, to `cause`. NULL stops that. */
void sw_cause_listen(enum sw_cpu_listener listener, struct sw_cause *cause, uint32_t tid);

/* Told of every CPU sample. */
void sw_causes_sampled(const struct sw_sample_row *sample, const struct sw_backtrace *trace);
