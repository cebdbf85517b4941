/* The stall in which every thread waits, with no timeout, for something that only another of them could give.
 * Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"

/* Zeroed at first. */
struct sw_all_waiting {
    uint64_t next_check_ns, process_cpu_ns;
    uint64_t fingerprint, since_ns; /* of the threads and their CPU times; 0 unless all of them wait */
    int free_tid;                   /* the last thread seen to wait for something else */
    uint64_t free_cpu_ns;           /* its clock when it was last found so, or 0 */
    bool reported;
};

/* At every look of the stall rule, whose incident this opens and ends. */
void sw_all_waiting_look(struct sw_all_waiting *state, struct sw_case *stall, uint64_t now);
void sw_all_waiting_finish(struct sw_all_waiting *state, struct sw_case *stall);
