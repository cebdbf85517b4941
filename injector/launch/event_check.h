/* Tries the named events before the program starts. Context: tool. */
#pragma once
#include "agent/settings/settings.h"

/* Says why this machine or user cannot have an event, and leaves it out of the settings. False if that leaves
 * nothing of what was asked for. */
bool sw_keep_possible_events(struct sw_settings *settings);
