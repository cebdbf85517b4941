/* Context: hook. */
#pragma once
#include "agent/core/base/base.h"

/* For epoll_wait and its variants when they are made through syscall(), which is `next`. */
long sw_epoll_by_syscall(long (*next)(long, long, long, long, long, long, long), long number,
                         const long arguments[6], struct sw_caller from);
