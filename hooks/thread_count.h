/* Context: hook. */
#pragma once
#include "agent/core/program/thread_count.h"

/* After stdio has made a stream of the descriptor. `path` is NULL if stdio did not open it. */
void sw_thread_count_streamed(int fd, const char *path);
