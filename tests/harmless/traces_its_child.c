/* Traces a child as a debugger does, and expects no stop but those that the child causes.
 * A tracer sees every signal and thread of an agent in the child. ltrace takes one for a breakpoint. */
#include <signal.h>
#include <stdbool.h>
#include <sys/ptrace.h>

#include "tests/harmless/harmless.h"

#define NO_TRACING 77

static void follow(pid_t child, int first_signal)
{
    int status = 0;
    check(child > 0 && waitpid(child, &status, 0) == child, "could not start a child");
    if (WIFEXITED(status) && WEXITSTATUS(status) == NO_TRACING)
        return;
    check(WIFSTOPPED(status) && WSTOPSIG(status) == first_signal, "the first stop is not the child's own");
    check(ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL) == 0 &&
              ptrace(PTRACE_CONT, child, 0, 0) == 0,
          "could not resume the child");
    check(waitpid(child, &status, 0) == child, "waitpid failed");
    check(WIFEXITED(status) && WEXITSTATUS(status) == 0, "the child stopped for a signal or a thread");
}

static void ask_to_be_traced(void)
{
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0)
        _exit(NO_TRACING);
}

static pid_t run_traced(const char *self, bool share_memory)
{
    pid_t child = share_memory ? vfork() : fork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0) {
        ask_to_be_traced(); // NOLINT(clang-analyzer-unix.Vfork)
        execl(self, self, "traced", NULL);
        _exit(1);
    }
    return child;
}

int main(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "probe") == 0) {
        ask_to_be_traced();
        return 0;
    }
    churn(100);
    if (count > 1)
        return 0;
    follow(run_traced(arguments[0], false), SIGTRAP);
    follow(run_traced(arguments[0], true), SIGTRAP);

    pid_t child = fork();
    if (child == 0) {
        ask_to_be_traced();
        raise(SIGSTOP);
        churn(100);
        exit(0);
    }
    follow(child, SIGSTOP);
    puts("ok");
}
