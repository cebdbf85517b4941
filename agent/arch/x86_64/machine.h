/* agent/arch/machine.h for x86-64. Context: signal. */
#pragma once
#include <linux/audit.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>

#define SW_PAGE_SIZE ((size_t)4096)
#define SW_RED_ZONE 128U
#define SW_SYSCALL_SIZE 2U /* of the instruction */
#define SW_SECCOMP_ARCH AUDIT_ARCH_X86_64

static inline long sw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* A call with three arguments that also appends its return address and `symbol` to `section`. The flag R
 * keeps the section under --gc-sections. */
#define SW_SYSCALL_LISTED(section, symbol, number, a, b, c)                                             \
    ({                                                                                                  \
        long returned = number;                                                                         \
        __asm__ volatile("syscall\n1:\n.pushsection " section ", \"awR\"\n.balign 8\n.quad 1b, " symbol \
                         "\n.popsection"                                                                \
                         : "+a"(returned)                                                               \
                         : "D"((long)(a)), "S"(b), "d"(c)                                               \
                         : "rcx", "r11", "memory");                                                     \
        returned;                                                                                       \
    })

static inline long sw_access(const char *path, int mode)
{
    return sw_syscall(SYS_access, (long)path, mode, 0, 0, 0, 0);
}

struct sw_kernel_sigaction {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* In DWARF's numbering. */
enum { SW_REG_BX = 3, SW_REG_BP = 6, SW_REG_SP = 7, SW_REG_COUNT = 16 };

struct sw_registers {
    uint64_t pc;
    uint64_t value[SW_REG_COUNT];
    uint32_t known;   /* a bit for each of `value` */
    uint32_t in_call; /* pc is a return address, not the instruction that was interrupted */
};

/* The least that says where a function was called from. */
struct sw_caller {
    uintptr_t pc, sp, bp;
};

/* The caller of the function in which this is expanded. */
#define SW_CALLER() sw_caller_of(__builtin_frame_address(0))

static inline __attribute__((always_inline)) struct sw_caller sw_caller_of(const uintptr_t *frame)
{
    return (struct sw_caller){.pc = frame[1], .sp = (uintptr_t)(frame + 2), .bp = frame[0]};
}

static inline void sw_registers_of_caller(struct sw_registers *registers, const struct sw_caller *caller)
{
    registers->pc = caller->pc;
    registers->value[SW_REG_SP] = caller->sp;
    registers->value[SW_REG_BP] = caller->bp;
    registers->known = 1U << SW_REG_SP | 1U << SW_REG_BP;
    registers->in_call = 1;
}

static inline void sw_registers_of_signal(struct sw_registers *registers, const ucontext_t *context)
{
    static const uint8_t slot[SW_REG_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                               REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                               REG_R12, REG_R13, REG_R14, REG_R15};
    for (int i = 0; i < SW_REG_COUNT; i++)
        registers->value[i] = (uint64_t)context->uc_mcontext.gregs[slot[i]];
    registers->pc = (uint64_t)context->uc_mcontext.gregs[REG_RIP];
    registers->known = (1U << SW_REG_COUNT) - 1;
    registers->in_call = 0;
}

/* Changes with any general or SSE register, but not with the program counter or the flags. The syscall
 * instruction copies those two into rcx and r11, which are the same again at the same call. */
static inline uint64_t sw_register_digest(const ucontext_t *context)
{
    const uint64_t odd = 0x9e3779b97f4a7c15ULL;
    uint64_t digest = 0;
    for (int i = 0; i < REG_RIP; i++)
        digest = (digest ^ digest >> 29 ^ (uint64_t)context->uc_mcontext.gregs[i]) * odd;
    const struct _libc_fpstate *floats = context->uc_mcontext.fpregs;
    for (int i = 0; floats && i < 16 * 4; i++)
        digest = (digest ^ digest >> 29 ^ floats->_xmm[i / 4].element[i % 4]) * odd;
    for (int i = 0; floats && i < 8 * 4; i++)
        digest = (digest ^ digest >> 29 ^ floats->_st[i / 4].significand[i % 4]) * odd;
    return digest;
}

/* Where sw_after_system_call holds: the address after the call, and its result. */
static inline uintptr_t sw_system_call_outcome(const ucontext_t *context, int64_t *result)
{
    *result = context->uc_mcontext.gregs[REG_RAX];
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

/* The syscall instruction leaves its return address in rcx. */
static inline int sw_after_system_call(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RCX] == context->uc_mcontext.gregs[REG_RIP];
}

/* Trap 14 is a page fault, and bit 1 of its error code is set for a write. */
static inline int sw_fault_was_write(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_TRAPNO] == 14 && context->uc_mcontext.gregs[REG_ERR] & 2;
}

static inline int sw_fault_address(const ucontext_t *context, uint64_t *address)
{
    *address = (uint64_t)context->uc_mcontext.gregs[REG_CR2];
    return context->uc_mcontext.gregs[REG_TRAPNO] == 14;
}

/* Whether the call that was made from `caller` still has its return address on the stack. */
static inline int sw_return_address_is_intact(const struct sw_caller *caller)
{
    return ((const uintptr_t *)caller->sp)[-1] == caller->pc;
}

/* Not memcpy, which a sanitizer intercepts, and then objects to the red zones in the stack being copied. */
static inline void sw_copy_unchecked(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* glibc's spin lock counts down from 1 on this machine. */
static inline int sw_spin_lock_is_taken(int word)
{
    return word != 1;
}

/* Saves the floating-point state: the program may trap on inexact results, or be reading the flags. Passing
 * `value` through both calls keeps the compiler from moving the arithmetic outside them. */
static inline uint32_t sw_arithmetic_begin(uint64_t *value)
{
    const uint32_t ordinary = 0x1f80;
    uint32_t theirs;
    __asm__ volatile("stmxcsr %0; ldmxcsr %2" : "=m"(theirs), "+r"(*value) : "m"(ordinary));
    return theirs;
}

static inline uint64_t sw_arithmetic_end(uint32_t theirs, uint64_t value)
{
    __asm__ volatile("ldmxcsr %1" : "+r"(value) : "m"(theirs));
    return value;
}

/* For a word that one thread writes. The add is one instruction, so a signal handler may add to the word too,
 * and each caller gets its own sum back. */
static inline __attribute__((always_inline)) uint64_t sw_add_unlocked(uint64_t *word, uint64_t amount)
{
    uint64_t before = amount;
    __asm__ volatile("xaddq %0, %1" : "+r"(before), "+m"(*word) : : "memory");
    return before + amount;
}

/* valgrind takes these instructions, which change nothing on a processor, for a request. */
static inline int sw_under_valgrind(void)
{
    const uint64_t running_on_valgrind[6] = {0x1001};
    uint64_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(running_on_valgrind)
                     : "cc", "memory");
    return answer != 0;
}
