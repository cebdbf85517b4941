/* What func:NAME, --begin and --end need before the program starts. Context: tool. */
#pragma once
#include "agent/abi/ring.h"
#include "agent/settings/settings.h"

/* Finds the functions and tells the agent of them through the environment. Returns false after saying what
 * is wrong. */
bool sw_breakpoints_prepare(const char *program_path, const struct sw_settings *settings);

/* The same for a capture, if it is of a function: puts its place in the wish. */
bool sw_breakpoints_complete_request(int pid, struct sw_capture_request *wish);
