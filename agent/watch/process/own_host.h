/* The agent's own process, as agent/watch/inspect sees it. */
#pragma once
#include "agent/watch/inspect/host.h"

extern const struct sw_host sw_own_host;
