/* A process that is killed writes no incident, so the reporter adds one to what it reads. Context: tool. */
#pragma once
#include "analyzers/read/recording.h"

/* Such an incident has no evidence. Its head's `value` is the signal, or 0 if nobody saw it, and it has these
 * flags. */
#define SW_DEATH_BY_OOM 0x100U
#define SW_DEATH_NOT_BY_OOM 0x200U
#define SW_DEATH_LOOKED_LATE 0x400U /* so the OOM killer's victim may have been another */

struct sw_reporter;
struct sw_run_process;

/* For a process whose recording is finished. False if that must wait until the launcher says how the program
 * ended. */
bool sw_run_judge_death(struct sw_reporter *reporter, struct sw_run_process *process, bool may_wait);
