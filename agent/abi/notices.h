/* The one table of reasons why an incident is a notice: true, but expected. Any other incident is a problem.
 * The agent decides, since callbacks and metrics need the answer too. Recordings store reasons by position,
 * so rows are only ever appended. Context: signal. */
#pragma once

// clang-format off
#define SW_NOTICES(X) /* id, name, "This is a notice, not a problem, because ..." */ \
    X(BATCH_JOB,     "batch-job",     "the process has worked flat out since it began, as a batch job does") \
    X(SLOW_READER,   "slow-reader",   "the write only waits for a slow reader, and holds up no event loop or lock") \
    X(IN_USE,        "in-use",        "the descriptors are connections that are in use, and the limit is far away") \
    X(LEVELLED_OFF,  "levelled-off",  "the growth levelled off while the work went on, as a cache's does") \
    X(STOPPED,       "stopped",       "someone stopped the program, as Ctrl-Z or a debugger does") \
    X(BRIEF_PAUSE,   "brief-pause",   "the pauses were brief and took a small share of the time") \
    X(REQUESTED,     "requested",     "the capture was asked for") \
    X(UNSHARED_LOCK, "unshared-lock", "one of the locks was new, and no other thread had used it yet") \
    X(GIVEN_BACK,    "given-back",    "the memory was given back") \
    X(UNDER_LOAD,    "under-load",    "the process has more to do, and gets correspondingly more done") \
    X(HEADROOM,      "headroom",      "the heap has grown no more than a garbage collector lets it between collections")
// clang-format on

#define SW_NOTICE_ID(id, ...) SW_NOTICE_##id,
enum sw_notice { SW_NOTICE_NONE, SW_NOTICES(SW_NOTICE_ID) SW_NOTICE_COUNT };

struct sw_notice_info {
    const char *name, *reason;
};

/* NULL for a problem. A reason from a later version gets general words. */
const struct sw_notice_info *sw_notice_info(unsigned notice);

static inline const char *sw_severity_name(unsigned notice)
{
    return notice == SW_NOTICE_NONE ? "problem" : "notice";
}
