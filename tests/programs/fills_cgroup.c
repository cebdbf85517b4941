/* fills_cgroup leak MS    leaks a mebibyte every MS milliseconds, for ever
 * fills_cgroup hold       leaks 40 MiB, and then waits as a throttled thread does, uninterruptibly
 * fills_cgroup idle       leaks as much, and then sleeps */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static __attribute__((noinline)) void fill(int mebibytes, int gap_ms)
{
    for (int i = 0; i != mebibytes; i++) {
        char *volatile block = malloc(1 << 20); /* fills */
        memset(block, 1, 1 << 20);
        usleep((useconds_t)gap_ms * 1000);
    }
}

static int await_input(void *unused)
{
    (void)unused;
    return read(STDIN_FILENO, &(char){0}, 1) < 0;
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[1 << 16];
    if (argc > 2)
        fill(-1, (int)strtol(argv[2], NULL, 10));
    fill(argc > 1 ? 40 : 0, argc - 2);
    puts("filled");
    fflush(stdout);
    if (argc > 1 && strcmp(argv[1], "hold") == 0)
        return clone(await_input, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) < 0;
    return await_input(NULL);
}
