/* Is a process busy because that is its job, because it has more work, or because something is wrong?
 * Pure: the caller passes the time. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Rates per second; times in cores. */
struct sw_effort {
    double cpu, queued, lock_wait; /* queued: ready to run, but waiting for a CPU */
    double calls, polls;           /* I/O calls other than polls */
    double read_bytes, write_bytes;
};

struct sw_workload_interval {
    double seconds;
    struct sw_effort effort;
    bool strained;      /* it allocated or waited for locks at a high rate */
    bool awaits_stream; /* it was blocked on its standard input or output */
    bool awaits_job;    /* it was blocked on a child or on the disk */
};

/* Zeroed, it has seen nothing. */
struct sw_workload {
    double life_seconds, quiet_seconds; /* quiet: of the calm that is still going on */
    double calm_seconds, busy_seconds;  /* behind the two means */
    struct sw_effort calm, busy;        /* means that favour the recent */
    bool has_been_calm, is_stage, awaited_stream, converses;
};

enum sw_workload_verdict {
    SW_WORKLOAD_CHANGED, /* from its own calm, and no more work explains it */
    SW_WORKLOAD_SPINS,   /* it polls without end, and moves no data */
    SW_WORKLOAD_JAMMED,  /* its threads wait for locks far more than they work */
    SW_WORKLOAD_BATCH,
    SW_WORKLOAD_LOADED,
};

void sw_workload_add(struct sw_workload *state, const struct sw_workload_interval *interval);

/* Of the latest busy intervals. */
enum sw_workload_verdict sw_workload_judge(const struct sw_workload *state, bool of_contention);
