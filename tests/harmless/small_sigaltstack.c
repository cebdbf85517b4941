/* Handles a signal on an alternate stack with 4 KiB to spare, computing and writing there.
 * A sampler's nested signal frame or a stack-hungry write hook runs into the guard page. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "tests/harmless/harmless.h"

enum { GUARD = 65536, SPARE = 4096 };
static char *bottom;
static int null;
static volatile sig_atomic_t handled;

static void on_signal(int sig)
{
    /* The kernel's frame varies by CPU; take whatever it left beyond the spare room. */
    size_t room = (char *)__builtin_frame_address(0) - bottom;
    volatile char locals[room > SPARE ? room - SPARE : 1];
    locals[0] = (char)sig;
    burn(50);
    if (write(null, "x", 1) == 1 && locals[0] == sig)
        handled++;
}

int main(void)
{
    size_t size = sysconf(_SC_MINSIGSTKSZ) + SPARE;
    char *area = mmap(NULL, GUARD + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(area != MAP_FAILED, "mmap failed");
    bottom = area + GUARD;
    check(mprotect(bottom, size, PROT_READ | PROT_WRITE) == 0, "mprotect failed");
    stack_t stack = {.ss_sp = bottom, .ss_size = size}, now;
    check(sigaltstack(&stack, NULL) == 0, "sigaltstack failed");
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);

    /* Resolves the symbols here: lazy binding needs stack too. */
    null = open("/dev/null", O_WRONLY);
    check(write(null, "x", 1) == 1, "write failed");
    burn(1);

    for (int i = 0; i < 10; i++)
        raise(SIGUSR1);
    check(handled == 10, "the handler did not finish every time");
    check(sigaltstack(NULL, &now) == 0 && now.ss_sp == bottom, "our alternate stack was replaced");
    puts("ok");
}
