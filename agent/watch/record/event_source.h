/* Where the samples of one event come from. totals/sources.c has the table. Context: watcher. */
#pragma once
#include "agent/abi/events.h"
#include "agent/abi/ring.h"
#include "agent/core/base/base.h"

/* Any of the functions may be NULL. sw_profiling is true of the event in all but `stop`. */
struct sw_event_source {
    /* For the first user. `request` is NULL unless that is `selfwatch capture`; its name ends with a NUL, and
     * is otherwise as untrusted as its numbers. Returns NULL, or a lasting sentence that says why not. */
    const char *(*start)(const struct sw_capture_request *request);
    /* At every wake-up. Returns when it next needs one. */
    uint64_t (*work)(uint64_t now);
    /* Writes the samples that it holds back. If this is the `last` time, `stop` or the end follows. */
    void (*flush)(bool last);
    void (*stop)(void);
};
