/* Registers and system calls. Context: signal. Each processor's machine.h defines:
 * - SW_PAGE_SIZE, SW_RED_ZONE, SW_SYSCALL_SIZE and SW_SECCOMP_ARCH;
 * - sw_syscall, SW_SYSCALL_LISTED, sw_access and struct sw_kernel_sigaction. Where the kernel has no
 *   SYS_access, SYS_epoll_wait or SYS_vfork, each is defined as the number of its successor;
 * - struct sw_registers, in which SW_REG_SP is the stack pointer, SW_REG_BP the frame pointer, and SW_REG_BX
 *   the other saved register that a frame may be based on;
 * - struct sw_caller, SW_CALLER, sw_return_address_is_intact, sw_registers_of_caller, sw_registers_of_signal;
 * - what a signal's context tells: sw_after_system_call, sw_fault_was_write and sw_fault_address;
 * - sw_under_valgrind;
 * - sw_copy_unchecked, sw_add_unlocked, sw_spin_lock_is_taken, sw_arithmetic_begin and sw_arithmetic_end. */
#pragma once
#if defined(__x86_64__)
#include "agent/arch/x86_64/machine.h"
#else
#error "selfwatch has not been ported to this processor"
#endif

/* The agent's own system calls bypass libc: they are no cancellation points, reach no hook and leave errno
 * alone. They return -errno. */
#define SW_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    sw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SW_SYSCALL(name, ...) SW_SYSCALL_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
