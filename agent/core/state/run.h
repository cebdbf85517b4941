/* This process's place in the run: SELFWATCH_RUN and the tally (agent/abi/run.h). Context: hook. */
#pragma once
#include <stdbool.h>

/* Fills sw_agent.run and sw_agent.tally, and returns sw_seccomp_filters. Under more filters than the run
 * began with, it makes only system calls that the loader has made already. */
unsigned sw_run_join(void);

/* For a process that was preloaded without the launcher: picks the output directory and hands it down to
 * children through the environment. */
void sw_run_begin(void);

/* Tells the process's children that it is under one more seccomp filter, which is known to spare the agent.
 */
void sw_run_accept_filter(void);

/* The text after "NAME=" in the environment, or NULL. Programs such as bash replace getenv. */
char *sw_environment_value(const char *name);

/* Tells the process's children to stay unwatched under any filter, where they cannot tell a new one by the
 * count. */
void sw_run_refuse_filter(void);
