/* Tries the named events before the program starts. Context: tool. */
#pragma once
#include "agent/settings/settings.h"
#include "analyzers/base/error.h"

/* Leaves out of the settings, with a warning, each event that this machine or user cannot have. Fails if that
 * leaves nothing of what was asked for. `error` must not be NULL. */
bool sw_keep_possible_events(struct sw_settings *settings, struct sw_error *error);
