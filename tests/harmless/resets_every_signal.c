/* A forked child gives every signal its default action by the raw system call, as a browser's launcher does,
 * and checks that it has. */
#include <signal.h>

#include "harmless.h"

struct kernel_action {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    unsigned long mask;
};

static void reset(int number)
{
    struct kernel_action action = {.handler = SIG_DFL};
    check(!syscall(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask), "cannot reset a signal");
    action.handler = SIG_IGN;
    check(!syscall(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask) &&
              action.handler == SIG_DFL && !action.restorer,
          "a signal kept its action");
}

int main(void)
{
    pid_t child = fork();
    if (!child) {
        for (int number = 1; number < NSIG; number++)
            if (number != SIGKILL && number != SIGSTOP)
                reset(number);
        burn(200);
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    check(exit_code(child) == 0, "the child failed");
    puts("ok");
}
