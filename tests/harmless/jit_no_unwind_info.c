/* Runs generated code that has no unwind tables and keeps arbitrary values in rbp and on the stack.
 * An unwinder that trusts them faults, whether in a signal handler or in a malloc called from it. */
#include <stdint.h>
#include <sys/mman.h>

#include "tests/harmless/harmless.h"

/* long generated(uintptr_t junk, long spins, void (*callback)(void)) */
static const unsigned char machine_code[] = {
    0x55,             /*    push %rbp       */
    0x48, 0x89, 0xfd, /*    mov  %rdi, %rbp */
    0x57, 0x57,       /*    push %rdi, twice */
    0x48, 0xff, 0xce, /* 1: dec  %rsi       */
    0x75, 0xfb,       /*    jnz  1b         */
    0xff, 0xd2,       /*    call *%rdx      */
    0x48, 0x89, 0xe8, /*    mov  %rbp, %rax */
    0x5f, 0x5f,       /*    pop  %rdi, twice */
    0x5d,             /*    pop  %rbp       */
    0xc3,             /*    ret             */
};

static void callback(void)
{
    void *volatile p = malloc(100000);
    free(p);
}

int main(void)
{
    char *code = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(code != MAP_FAILED && mprotect(code, 4096, PROT_READ | PROT_WRITE) == 0, "mmap failed");
    memcpy(code, machine_code, sizeof machine_code);
    if (mprotect(code, 4096, PROT_READ | PROT_EXEC) == 0) {
        uintptr_t (*generated)(uintptr_t, long, void (*)(void)) = (void *)code;
        /* Two things on the stack that look like frames: one loops, one leads nowhere. */
        uintptr_t cycle[2] = {(uintptr_t)cycle, (uintptr_t)code + 6};
        uintptr_t dead_end[2] = {(uintptr_t)code + 4096, (uintptr_t)code + 4096};
        uintptr_t junk[] = {0,
                            8,
                            0xdeadbeefdeadbeef,
                            (uintptr_t)code + 4096,
                            (uintptr_t)code + 4092,
                            (uintptr_t)cycle,
                            (uintptr_t)dead_end};
        for (int i = 0; i < 7; i++)
            for (long end = cpu_ms() + 75; cpu_ms() < end;)
                check(generated(junk[i], 200000, callback) == junk[i], "rbp was changed");
    }
    puts("ok");
}
