/* What each thread of a process is doing, by /proc and the recording's latest samples. Context: tool. */
#pragma once
#include <sys/types.h>

#include "analyzers/profile/trace.h"
#include "injector/top/detail.h"

struct sw_known_thread {
    struct sw_top_thread shown;
    uint64_t cpu_ns;
    bool has_not_moved; /* since `shown` was worked out */
};
typedef SW_ARRAY(struct sw_known_thread) sw_known_threads;

struct sw_thread_survey {
    pid_t pid;
    struct sw_symbols *symbols;
    struct sw_recording *stacks; /* of blocked threads; NULL if they may not be read */
    sw_known_threads threads;    /* by tid */
    int64_t looked_ms;
};

/* Takes a moment, to have something to compare CPU times with. */
void sw_survey_begin(struct sw_thread_survey *survey, pid_t pid, struct sw_symbols *symbols);
/* `recording` may be NULL. */
void sw_survey_threads(struct sw_thread_survey *survey, const struct sw_recording *recording,
                       struct sw_top_threads *out);
