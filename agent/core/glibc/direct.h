/* In a process with one thread, the C library's read and write are a system call and nothing more. Their
 * hooks then make that call themselves: every return after a system call is mispredicted, which costs more
 * than all of their counting. Context: signal. */
#pragma once
#include <errno.h>

#include "agent/core/base/real.h"
#include "agent/core/glibc/single_threaded.h"

/* Where a direct system call returns to. Stacks show this address as the function that the call replaces. */
struct sw_direct_site {
    uintptr_t address;
    const struct sw_real *real;
};
extern const struct sw_direct_site sw_direct_sites[] __asm__("__start_sw_direct")
    __attribute__((visibility("hidden")));
extern const struct sw_direct_site sw_direct_sites_end[] __asm__("__stop_sw_direct")
    __attribute__((visibility("hidden")));

/* No other library stands between the hooks and the C library's functions. */
extern atomic_bool sw_may_call_directly;

#define SW_CAN_CALL_DIRECTLY() \
    (atomic_load_explicit(&sw_may_call_directly, memory_order_relaxed) && __libc_single_threaded)

SW_INLINE long sw_with_errno(long result)
{
    if (SW_LIKELY((unsigned long)result <= -SW_PAGE_SIZE))
        return result;
    errno = (int)-result;
    return -1;
}

#define SW_CALL_DIRECTLY(name, a, b, c) \
    sw_with_errno(SW_SYSCALL_LISTED("sw_direct", "sw_real_" #name, SYS_##name, a, b, c))
