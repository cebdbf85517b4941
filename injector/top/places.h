/* Words for where a thread is. What cannot be known stays empty. Context: tool. */
#pragma once
#include "analyzers/profile/trace.h"
#include "injector/top/detail.h"
#include "injector/top/peek.h"

/* Fills in `place` from the thread's recent CPU samples. */
void sw_place_running(struct sw_top_thread *thread, struct sw_tracer *tracer,
                      const struct sw_recording *recording, uint64_t now_ns);

/* Fills in `call`, `place` and `awaits_lock`. `owner` holds the mutex that it waits for, or is NULL. */
void sw_place_blocked(struct sw_top_thread *thread, struct sw_tracer *tracer,
                      const struct sw_recording *stacks, const struct sw_peek *peek,
                      const struct sw_top_thread *owner);
