/* Seccomp filters, and whether the agent can live under one. Context: hook. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many filters this process is under. */
unsigned sw_seccomp_filters(void);

/* Whether this struct sock_fprog allows every system call that the agent makes under a filter, whatever the
 * arguments. */
bool sw_filter_spares_agent(uintptr_t program);

/* Copies what the program passed to a system call. False where the kernel would say EFAULT. */
bool sw_copy_checked(void *to, uintptr_t from, size_t size);
