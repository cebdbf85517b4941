/* The one table of where each event's samples come from. Users of a source are counted, so that `--profile`,
 * a rule and a capture on request can overlap. Hooks ask sw_profiling. Context: watcher. */
#pragma once
#include "agent/abi/events.h"
#include "agent/abi/ring.h"
#include "agent/core/base/base.h"

/* Any of the functions may be NULL. sw_profiling is true of the event in all but `stop`. */
struct sw_source {
    /* For the first user. `wish` is NULL unless that is `selfwatch capture`; its name ends with a NUL, and is
     * otherwise as untrusted as its numbers. Returns NULL, or a lasting sentence that says why not. */
    const char *(*start)(const struct sw_capture_request *wish);
    /* At every wake-up. Returns when it next needs one. */
    uint64_t (*work)(uint64_t now);
    /* Writes the samples that it holds back. If this is the `last` time, `stop` or the end follows. */
    void (*flush)(bool last);
    void (*stop)(void);
};

/* For a new process: forgets all users. Context: hook. */
void sw_sources_reset(void);
/* Starts the events of `--profile`. */
void sw_sources_begin(void);

/* For any event from sw_event_claim. Returns NULL, and then sw_source_stop must follow; or a sentence that
 * says why not. Samples from before a start are written by it, and those from before a stop by that. */
const char *sw_source_start(enum sw_event event, const struct sw_capture_request *wish);
void sw_source_stop(enum sw_event event);

/* As the process ends: writes all that is held back. */
void sw_sources_finish(void);

/* At every wake-up. Returns when the next is needed. */
uint64_t sw_sources_work(uint64_t now);
