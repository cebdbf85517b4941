/* What func:NAME, --begin and --end need before the program starts. Context: tool. */
#pragma once
#include "agent/settings/settings.h"

/* Finds the functions and tells the agent of them through the environment. Returns false after saying what
 * is wrong. */
bool sw_breakpoints_prepare(const char *program_path, const struct sw_settings *settings);
