/* What func:NAME, --begin and --end need before the program starts. Context: tool. */
#pragma once
#include "agent/abi/ring.h"
#include "agent/settings/settings.h"
#include "analyzers/base/error.h"

/* Finds the functions and tells the agent of them through the environment. */
bool sw_breakpoints_prepare(const char *program_path, const struct sw_settings *settings,
                            struct sw_error *error);

/* If a capture is of a function, finds the function and puts its place in the request. */
bool sw_breakpoints_complete_request(int pid, struct sw_capture_request *request, struct sw_error *error);
