/* Whether the agent can record anything here, found by watching a run of the tool itself. Context: tool. */
#pragma once
#include "analyzers/base/error.h"

enum sw_trial { SW_TRIAL_RECORDED, SW_TRIAL_FAILED, SW_TRIAL_NOT_MADE };

/* Fills in `error` unless the run was recorded. */
enum sw_trial sw_trial_run(struct sw_error *error);
