/* Finds the agent, beside the tool or in the tree that the tool was installed to.
 * Context: tool. Results are for the caller to free. */
#pragma once
#include "analyzers/base/error.h"

#define SW_AGENT_NAME "libselfwatch.so"

char *sw_agent_path(struct sw_error *error);

/* The value for LD_PRELOAD: the agent, then whatever the user preloads. */
char *sw_agent_preload_list(struct sw_error *error);

/* LD_PRELOAD without any agent, which may leave it empty. */
char *sw_users_preload_list(void);
