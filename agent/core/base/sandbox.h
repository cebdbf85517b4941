/* Seccomp filters, and whether the agent can live under one. Context: hook. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many filters this process is under. Without /proc, or before Linux 5.9, they cannot be counted: any
 * number of them is then 1, or UINT_MAX if the caller expects a new one. */
unsigned sw_seccomp_filters(bool expect_new);

/* Notes what a filter that the program is about to install might refuse; or that it might refuse anything. */
void sw_filter_remember(uintptr_t program);
void sw_filter_remember_unknown(void);

/* Whether the filters that were remembered allow a call, whatever its arguments. */
bool sw_known_filters_allow(unsigned number);

/* Whether this struct sock_fprog allows every system call that the agent makes under a filter, whatever the
 * arguments. */
bool sw_filter_spares_agent(uintptr_t program);

/* Takes a system call for each page. */
bool sw_is_readable(uintptr_t address, size_t size);

/* Copies what the program passed to a system call. False where the kernel would say EFAULT. */
bool sw_copy_checked(void *to, uintptr_t from, size_t size);
