/* Finishes the reports of earlier runs whose reporters were killed, and announces and acts on a death that
 * they missed. A reporter keeps a locked file among its recordings until it ends, so such a run is one whose
 * file is still there and not locked. Context: tool. */
#pragma once
#include "injector/actions/actions.h"
#include "injector/launch/launch.h"

/* Any more are left to the next start. */
#define SW_MAX_EARLIER_RUNS 4

/* All zeros at first. */
struct sw_earlier_runs {
    size_t count;
    struct sw_earlier_run {
        struct sw_actions actions; /* without a reporter once the run is finished */
        int recordings, mark;
    } items[SW_MAX_EARLIER_RUNS];
};

/* Returns the locked file, or -1. `recordings` is the open folder. */
int sw_mark_run(int recordings);
void sw_unmark_run(int recordings);

/* Looks beside the launch's output directory, from the directory that selfwatch was started in. */
void sw_earlier_runs_find(struct sw_earlier_runs *runs, const struct sw_launch *launch, sw_line_callback *say,
                          void *context);

/* Never waits for a command. Returns whether one is under way. */
bool sw_earlier_runs_update(struct sw_earlier_runs *runs);
