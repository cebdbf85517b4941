#include "analyzers/detect/signal_wait.h"

void sw_standstill_add(struct sw_standstill *standstill, enum sw_wait_kind kind, uint64_t object,
                       bool made_it)
{
    if (kind == SW_WAIT_JOIN)
        return;
    standstill->waiters++;
    if (kind != SW_WAIT_SEMAPHORE && kind != SW_WAIT_NONE) {
        standstill->tangled |= kind != SW_WAIT_CONDITION;
        return;
    }
    standstill->wakeable++;
    if (made_it)
        return;
    /* One such object is a queue of jobs or the flag to stop. A cycle takes two. */
    standstill->tangled |= standstill->contested && standstill->contested != object;
    standstill->contested = object;
}

bool sw_standstill_may_await_signal(const struct sw_standstill *standstill)
{
    return !standstill->tangled && (standstill->wakeable || standstill->waiters == 1);
}
