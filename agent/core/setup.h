/* What concerns all the parts of agent/core at once. Context: hook. */
#pragma once

/* In the child of fork, while the agent is on. Makes the child the agent's own process. */
void sw_core_forked(void);

/* After this, no hook makes a system call in the calling process, whichever sort of child it is. */
void sw_agent_switch_off(const char *why);
