/* What hooks add up about locks while a contention capture or the lock profile runs. Lock-free and bounded.
 *
 * Each contended lock has a meter, which runs as fast as it has waiters. Whoever releases the lock is charged
 * what the meter has gained, so every nanosecond of waiting goes to one holder. */
#pragma once
#include "agent/core/state/thread.h"

/* What to add up; hooks test it with one load. */
#define SW_TALLY_WAITS 1U
#define SW_TALLY_HOLDS 2U
extern __attribute__((visibility("hidden"))) unsigned sw_lock_tallying;
/* What a wait had lasted before this time is left out. */
extern __attribute__((visibility("hidden"))) uint64_t sw_lock_waits_from_ns;

struct sw_lock_key {
    uintptr_t lock;
    uintptr_t taken_pc;    /* stands in for `taken` where that is 0 */
    uint32_t stack, taken; /* interned ids or tickets */
    uint8_t what;          /* enum sw_lock_fact */
    uint8_t detail;        /* the enum sw_wait_kind of the lock, or an enum sw_holder_activity */
    uint16_t band;         /* waits of about one length share a band */
    uint32_t tid;          /* of the waiter, for the lock profile only; 0 for any thread */
};

struct sw_lock_sum {
    struct sw_lock_key key;
    uint64_t count, ns, worst_ns;
    uint64_t early_ns; /* the part of `ns` from before the capture */
};

struct sw_lock_meter {
    _Atomic uintptr_t lock;
    _Atomic uint64_t state;   /* the sum of ends less the sum of beginnings, above the number of waiters */
    _Atomic uint64_t charged; /* the reading up to which holders have been charged */
    uint32_t last_stack, last_taken; /* of the holder that was charged last */
    uintptr_t last_taken_pc;
};

/* Context: signal. Where there is no room to keep threads apart, the sum goes under tid 0. */
void sw_lock_tally_add(const struct sw_lock_sum *sum);
struct sw_lock_sum sw_lock_sum_of_wait(uintptr_t lock, enum sw_wait_kind kind, uint32_t stack,
                                       uint64_t began_ns, uint64_t now);

/* Context: signal. When the capture began, which also tells one from the next; 0 if there is none. */
uint64_t sw_lock_capture_began(void);
/* Context: signal, during a capture. NULL if the lock has none, or there is no room for one. */
struct sw_lock_meter *sw_lock_meter_of(uintptr_t lock, bool create);
void sw_lock_meter_change(struct sw_lock_meter *meter, int waiters, uint64_t now);
/* Returns the waiting that nobody has been charged yet, for the caller to charge. */
uint64_t sw_lock_meter_take(struct sw_lock_meter *meter, uint64_t now);

/* Context: hook. For a process that begins. */
void sw_lock_tally_reset(void);

/* Context: watcher. False for lack of memory. */
bool sw_lock_capture_begin(uint64_t now);
void sw_lock_capture_end(void);
/* Context: watcher. Hands over the sums and clears them. With `all`, waits briefly for threads that add. */
void sw_lock_tally_drain(void (*take)(struct sw_lock_sum *sum), bool all);
