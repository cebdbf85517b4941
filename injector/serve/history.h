/* What the served profiles need of a growing recording: totals by stack since it began, which trimming does
 * not take back, and the latest samples. Context: tool. */
#pragma once
#include "analyzers/profile/trace.h"
#include "injector/serve/job.h"
#include "injector/serve/reply.h"

enum sw_series { SW_SERIES_CPU, SW_SERIES_ALLOC, SW_SERIES_LOCK, SW_SERIES_COUNT };

struct sw_recent {
    uint64_t time_ns, weight;
    uint32_t stack;
    float count;
};

struct sw_total {
    double weight, count;
};

struct sw_series_history {
    SW_ARRAY(struct sw_recent) recent;
    SW_ARRAY(struct sw_total) totals; /* by the index of the trace; none for the CPU */
};

struct sw_history {
    struct sw_recording *recording; /* holds no samples */
    uint64_t sequence, furthest;    /* of the last record read, and the highest so far */
    uint64_t needed_ns, now_ns;     /* samples outside these are not kept */
    struct sw_tracer tracer;        /* of the totals */
    struct sw_map trace_by_stack;   /* its index, plus one */
    size_t named_stacks;
    struct sw_series_history series[SW_SERIES_COUNT];
};

/* Takes over the descriptor. The history must not move. */
void sw_history_open(struct sw_history *history, int file, const char *label);
void sw_history_close(struct sw_history *history);

/* Reads what is new, and forgets the samples that no span from `needed_ns` on can want. */
void sw_history_update(struct sw_history *history, uint64_t needed_ns, uint64_t now_ns);
/* How long a sample may take to reach the recording. */
uint64_t sw_history_lag_ns(const struct sw_history *history);
/* False while the writer trims the file. */
bool sw_history_is_whole(const struct sw_history *history);

/* As gzipped pprof. A span whose end has not been recorded yet is moved back, by an interval at most. */
struct sw_reply sw_history_profile(struct sw_history *history, const struct sw_profile_job *job,
                                   uint64_t now_ns);
