#include "analyzers/profile/events.h"

#define HEAP_ESTIMATE "bytes and objects are estimated from sampled blocks"
#define NOT_SEEN "the event did not occur, or too seldom to be sampled"

/* An event without a row here, or a row without a column, does not compile. */
// clang-format off
#define TRAITS(sampling, is_summed, has_track, pprof_count, pprof_total, perf_name, page_help, estimate, why_empty) \
    {SW_SAMPLED_BY_##sampling, is_summed, has_track, pprof_count, pprof_total, perf_name, page_help, estimate, why_empty}

#define TRAITS_CPU TRAITS(TIME, false, false, "samples", "cpu", "cpu-clock", NULL, \
    "CPU time is estimated from samples whose rate may vary; the period is their mean", \
    "the program used too little CPU time to be sampled; `threads` shows where it waits")
#define TRAITS_HEAP TRAITS(BYTES, false, false, "inuse_objects", "inuse_space", NULL, \
    "which stacks held live memory at the last snapshot", HEAP_ESTIMATE, \
    "no sampled block is live; a smaller --alloc-sample sees smaller heaps")
#define TRAITS_ALLOC TRAITS(BYTES, true, false, "alloc_objects", "alloc_space", NULL, NULL, HEAP_ESTIMATE, \
    "the program allocated nothing, or too little to be sampled; see --alloc-sample")
#define TRAITS_LOCK TRAITS(EVENT, true, true, "contentions", "delay", NULL, NULL, NULL, \
    "no thread was seen to wait for a lock")
#define TRAITS_IO TRAITS(EVENT, false, true, "io_calls", "io_time", NULL, NULL, \
    "calls and times are estimated from sampled calls", \
    "no watched I/O call returned; `threads` shows those that are still blocked")
#define TRAITS_WALL TRAITS(TIME, false, true, "samples", "wall", NULL, NULL, \
    "each stack's time is estimated from samples", NOT_SEEN)
#define TRAITS_MMAP TRAITS(EVENT, false, false, "mmap_calls", "mmap_space", NULL, NULL, NULL, NOT_SEEN)
#define TRAITS_NAMED TRAITS(EVENT, false, false, NULL, NULL, NULL, NULL, \
    "each stack's count is an estimate if the events were sampled", NOT_SEEN)
// clang-format on

#define ROW(id, ...) TRAITS_##id,
static const struct sw_event_traits traits[] = {SW_EVENTS(ROW) TRAITS_NAMED};

const struct sw_event_traits *sw_event_traits(enum sw_event event)
{
    return &traits[event < SW_EVENT_COUNT ? event : SW_EVENT_COUNT];
}
