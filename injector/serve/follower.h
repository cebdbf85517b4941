/* The child process that makes the profiles of one watched process. Context: tool. */
#pragma once
#include "injector/serve/fleet.h"

/* Answers the jobs that come over the channel, until the server closes it or the recording ends. */
_Noreturn void sw_follow_for_server(const struct sw_member *member, int channel);
