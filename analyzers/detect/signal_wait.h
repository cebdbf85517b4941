/* When every thread waits with no timeout, do the waits look like those of an idle program that a signal
 * handler is to wake, rather than like a deadlock? Pure. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "agent/abi/records.h"

/* Zeroed, it has seen no thread. */
struct sw_standstill {
    uint32_t waiters;   /* threads that do not merely join another */
    uint32_t wakeable;  /* of those, the ones on a semaphore or a bare futex, which a handler may post */
    uint64_t contested; /* one of those objects that its waiter did not make, and so may be a lock */
    bool tangled;
};

/* `kind` is SW_WAIT_NONE for a bare futex. `made_it` says that the object is the thread's newest. */
void sw_standstill_add(struct sw_standstill *standstill, enum sw_wait_kind kind, uint64_t object,
                       bool made_it);

bool sw_standstill_may_await_signal(const struct sw_standstill *standstill);
