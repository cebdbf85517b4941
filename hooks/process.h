/* For the hooks that can end the process or replace it. Context: signal. */
#pragma once
#include "agent/core/agent.h"

/* If the exec fails and this returned other than NULL, call its exec_failed. */
const struct sw_lifecycle *sw_before_exec(void);
void sw_before_exit(int status);
