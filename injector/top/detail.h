/* What the ring does not tell about a process. It holds no pointers, because another process fills it in.
 * Texts end in a NUL, and may hold any other byte. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "agent/abi/incidents.h"
#include "agent/abi/records.h"

#define SW_TOP_MAX_THREADS 500
#define SW_TOP_MAX_INCIDENTS 12

enum sw_top_activity { SW_TOP_RUNNING, SW_TOP_BLOCKED, SW_TOP_IN_DISK_WAIT, SW_TOP_STOPPED };

struct sw_top_thread {
    int tid;
    char name[SW_THREAD_NAME_SIZE + 1];
    enum sw_top_activity activity;
    double cpu_share; /* of one core; negative if unknown */
    bool awaits_lock;
    char call[160];  /* what it is blocked in; empty if it runs, or if that is unknown */
    char place[320]; /* the program's function and its callers; empty if unknown */
};

struct sw_top_threads {
    unsigned count, total; /* the busiest are listed */
    char remark[96];       /* why something is unknown, or empty */
    struct sw_top_thread items[SW_TOP_MAX_THREADS];
};

struct sw_top_incident {
    uint32_t number; /* in the recording */
    uint64_t revision, realtime_ns;
    enum sw_incident_kind kind;
    bool ongoing; /* and a problem */
    char status[16];
    char summary[512];
    char report[16384]; /* lines */
};

struct sw_top_incidents {
    unsigned count;
    bool has_older;
    char remark[256];                                   /* why some may be missing, or empty */
    struct sw_top_incident items[SW_TOP_MAX_INCIDENTS]; /* newest first */
};

struct sw_top_detail {
    char ending[64]; /* "exited with status 3"; empty if the recording does not say */
    bool is_final;   /* another look would find nothing new */
    struct sw_top_threads threads;
    struct sw_top_incidents incidents;
};
