/* The captures that the program asks for itself, on their way to the watcher. */
#pragma once
#include "agent/abi/ring.h"
#include "agent/core/base/base.h"

#define SW_MAX_OWN_CAPTURES 8U

/* The watcher alone moves an order from ASKED to CAPTURING or REFUSED, and from STOPPING to FREE. */
enum sw_order_state {
    SW_ORDER_FREE,
    SW_ORDER_CLAIMED,
    SW_ORDER_ASKED,
    SW_ORDER_CAPTURING,
    SW_ORDER_REFUSED,
    SW_ORDER_STOPPING,
};
#define SW_ORDER_STATE(word) ((enum sw_order_state)((word)&7))
#define SW_ORDER_ID(word) ((word) >> 3)
#define SW_ORDER(id, state) ((uint64_t)(id) << 3 | (state))

struct sw_order {
    _Atomic uint64_t word;
    struct sw_capture_request wish;
};

extern struct sw_order sw_orders[SW_MAX_OWN_CAPTURES];

/* Context: hook. The calls of selfwatch.h, which wait a bounded time for the watcher. */
uint64_t sw_own_capture_start(const char *event);
bool sw_own_capture_stop(uint64_t id);

/* Context: hook, in the child of fork. */
void sw_own_captures_forked(void);
