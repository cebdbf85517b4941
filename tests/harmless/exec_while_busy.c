/* Burns CPU and replaces itself, over and over, through each kind of exec call. Interval timers
 * and pending signals survive exec but handlers do not, so a sampler's next tick is fatal. */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "tests/harmless/harmless.h"

enum { HOPS = 25 };

int main(int argc, char **argv)
{
    const char *self = "/proc/self/exe";
    int hop = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    sigset_t set;
    if (hop > HOPS) {
        sigpending(&set);
        for (int sig = 1; sig < NSIG; sig++)
            check(sigismember(&set, sig) != 1, "a signal nobody sent is pending after exec");
        puts("ok");
        return 0;
    }

    char next[16];
    snprintf(next, sizeof next, "%d", hop + 1);
    char *args[] = {argv[0], next, NULL};
    if (hop == HOPS) {
        sigfillset(&set);
        sigprocmask(SIG_BLOCK, &set, NULL);
    }
    burn(20);
    switch (hop % 5) {
    case 0:
        execv(self, args);
        break;
    case 1:
        execl(self, argv[0], next, (char *)NULL);
        break;
    case 2:
        execvp(self, args);
        break;
    case 3:
        fexecve(open(self, O_RDONLY | O_CLOEXEC), args, environ);
        break;
    case 4:
        syscall(SYS_execve, self, args, environ);
        break;
    }
    check(0, "exec failed");
}
