/* For the hooks that can end the process or replace it. Context: signal. */
#pragma once
#include "agent/core/state/agent.h"

struct sw_exec {
    const struct sw_lifecycle *lifecycle;
    bool sandboxed;
};

struct sw_exec sw_before_exec(void);
void sw_exec_failed(struct sw_exec exec);
void sw_before_exit(int status);
