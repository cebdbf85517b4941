/* What the outputs need to know of each event, beyond the name and unit in agent/abi/events.h.
 * Context: tool. */
#pragma once
#include "agent/abi/events.h"

enum sw_sampling {
    SW_SAMPLED_BY_TIME,  /* at a rate that may vary */
    SW_SAMPLED_BY_BYTES, /* by the heap sampler */
    SW_SAMPLED_BY_EVENT,
};

struct sw_event_traits {
    enum sw_sampling sampling;
    bool is_summed;                        /* a row is a sum over an interval, and has no finer time */
    bool has_track;                        /* a timeline shows it even when asked for another event */
    const char *pprof_count, *pprof_total; /* sample types; NULL for a named event, which has only its name */
    const char *perf_name;                 /* NULL if perf has no name of its own for it */
    const char *page_help;                 /* NULL if the page uses the event's help */
    const char *estimate;                  /* why the figures are not exact, or NULL */
    const char *why_empty;                 /* the likely reason for a capture without samples */
};

/* Any number beyond the table of events is taken for a named event. */
const struct sw_event_traits *sw_event_traits(enum sw_event event);
