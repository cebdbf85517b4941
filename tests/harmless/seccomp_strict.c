/* Enters strict mode, where only read, write and the exit of one thread are left.
 * The process outlives that exit if an agent's thread is still there. */
#include <fcntl.h>

#include "tests/harmless/sandbox.h"

int main(void)
{
    churn(50);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        check(errno == EINVAL, "strict mode was refused");
    for (volatile int i = 0; i < 30000000; i++)
        continue;
    for (int i = 0; i < 100000; i++) {
        void *volatile block = malloc(512);
        free(block);
    }
    static const char panic[] = "thread 'main' panicked at main.rs:1:1:\n";
    (void)!write(STDERR_FILENO, panic, sizeof panic - 1);
    syscall(SYS_exit, write(STDOUT_FILENO, "ok\n", 3) != 3);
}
