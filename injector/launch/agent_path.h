/* Finds the agent, beside the tool or in the tree that the tool was installed to.
 * Context: tool. Results are for the caller to free. On failure each says why and returns NULL. */
#pragma once

#define SW_AGENT_NAME "libselfwatch.so"

char *sw_agent_path(void);

/* The value for LD_PRELOAD: the agent, then whatever the user preloads. */
char *sw_agent_preload_list(void);

/* LD_PRELOAD without any agent, which may leave it empty. Free it. */
char *sw_users_preload_list(void);
