/* The captures that the program asks for itself, on their way to the watcher. */
#pragma once
#include "agent/abi/ring.h"
#include "agent/core/base/base.h"

#define SW_MAX_OWN_CAPTURES 8U

/* The watcher alone moves a slot from ASKED to CAPTURING or REFUSED, and from STOPPING to FREE. */
enum sw_own_capture_state {
    SW_OWN_CAPTURE_FREE,
    SW_OWN_CAPTURE_CLAIMED,
    SW_OWN_CAPTURE_ASKED,
    SW_OWN_CAPTURE_CAPTURING,
    SW_OWN_CAPTURE_REFUSED,
    SW_OWN_CAPTURE_STOPPING,
};
#define SW_OWN_CAPTURE_STATE(word) ((enum sw_own_capture_state)((word)&7))
#define SW_OWN_CAPTURE_ID(word) ((word) >> 3)
#define SW_OWN_CAPTURE_WORD(id, state) ((uint64_t)(id) << 3 | (state))

struct sw_own_capture {
    _Atomic uint64_t word;
    struct sw_capture_request request;
};

extern struct sw_own_capture sw_own_captures[SW_MAX_OWN_CAPTURES];

/* Context: hook. The calls of selfwatch.h, which wait a bounded time for the watcher. */
uint64_t sw_own_capture_start(const char *event);
bool sw_own_capture_stop(uint64_t id);

/* Context: hook, in the child of fork. */
void sw_own_captures_forked(void);
