/* Counts SIGCHLD and reaps with wait(-1), as init systems and shells do.
 * A process started by an agent shows up as a child, or the agent reaps the program's child. */
#include <signal.h>
#include <sys/prctl.h>

#include "tests/harmless/harmless.h"

static volatile sig_atomic_t notices;

static void on_child(int sig)
{
    (void)sig;
    notices++;
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_child, .sa_flags = SA_RESTART};
    sigaction(SIGCHLD, &action, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    churn(400);
    check(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD, "there is a child we never made");
    check(notices == 0, "SIGCHLD arrived without a child");

    pid_t pid = fork();
    if (pid == 0)
        exit(5);
    churn(100);
    int status;
    check(wait(&status) == pid && WIFEXITED(status) && WEXITSTATUS(status) == 5,
          "wait did not return our child");
    check(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD, "a foreign child is left over");
    check(notices == 1, "expected exactly one SIGCHLD");
    puts("ok");
}
