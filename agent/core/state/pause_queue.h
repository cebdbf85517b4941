/* Pauses that the program's threads time themselves, on their way to the watcher. Lock-free and bounded. */
#pragma once
#include "agent/abi/pauses.h"
#include "agent/core/base/base.h"

/* A shorter pause is not worth a stack. */
#define SW_NOTABLE_PAUSE SW_MILLISECOND

/* Context: signal. The start of a pause; 0 if the agent is off. */
uint64_t sw_pause_begin(void);

/* Context: signal. Records a pause from `start_ns` until now, unless that is 0. `stack` is an interned id, a
 * ticket or 0. When there are too many, the shorter ones are only added up. */
void sw_pause_end(enum sw_pause_cause cause, uint64_t start_ns, uint32_t stack);

/* Context: signal. sw_pause_end with a label of SW_PAUSE_LABEL_SIZE bytes, or NULL. */
void sw_pause_record(enum sw_pause_cause cause, const char *label, uint64_t start_ns, uint32_t stack);

/* Context: hook. Wakes the watcher until `claim` finds room in a full queue, and records the wait as a pause.
 * After a wait that times out, all that share `no_wait_until` do not wait for a hundred times as long. With
 * alloc.sample = 0 nothing may be lost, so the wait may last seconds. */
bool sw_pause_for_room(_Atomic uint64_t *no_wait_until, uint64_t timeout_ns, bool (*claim)(void *context),
                       void *context);

/* Context: signal. A lower bound of the total time paused. The watcher raises it as it counts, and so does a
 * thread that ends a marked pause, so that the program sees its own pauses at once. */
uint64_t sw_pauses_total_ns(void);
void sw_pauses_raise_total(uint64_t min_ns);

/* Context: watcher. Hands over the recorded pauses. Those that were only added up come as one row for each
 * cause. */
void sw_pauses_drain(uint64_t since_ns, void (*receive)(struct sw_pause_row row));

/* Context: hook. For a new process. */
void sw_pauses_forget(void);
