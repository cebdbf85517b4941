/* Each command has a process that starts it, gathers its output and kills it at its timeout, so that none of
 * this waits for the reporter or depends on its staying alive.
 * Context: tool. */
#pragma once
#include "analyzers/report/acting.h"
#include "injector/actions/origin.h"

struct sw_supervisor {
    pid_t pid;
    int channel;
};

/* Returns 0 or -errno. */
int sw_supervisor_start(struct sw_supervisor *supervisor, const struct sw_action_job *job,
                        const struct sw_origin_state *origin);

/* Has the command killed now. */
void sw_supervisor_interrupt(const struct sw_supervisor *supervisor);

/* Returns true, once, when the command has ended; with `wait`, it waits for that. */
bool sw_supervisor_result(const struct sw_supervisor *supervisor, bool wait,
                          struct sw_command_result *result);
