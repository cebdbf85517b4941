/* Context: hook. */
#pragma once
#include <sys/socket.h>

#include "agent/core/calls/descriptors.h"

/* Notes the descriptors that came with a message that has been received. */
void sw_descriptors_received(const struct msghdr *message, struct sw_caller caller);
