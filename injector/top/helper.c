#include "injector/top/helper.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "injector/launch/process.h"

/* The handlers that curses installs would write to the terminal. */
static void restore_signals(void)
{
    static const int handled[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
    for (size_t i = 0; i < sizeof handled / sizeof *handled; i++)
        signal(handled[i], SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

pid_t sw_helper_fork(struct sw_helper *helper)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    fflush(stdout);
    pid_t top = getpid(), pid = fork();
    if (pid == 0) {
        setsid();
        restore_signals();
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (getppid() != top)
            _exit(0);
        sw_keep_only(&ends[1], 1);
        helper->channel = ends[1];
        return 0;
    }
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    else
        *helper = (struct sw_helper){pid, ends[0]};
    return pid;
}

int sw_helper_wait(struct sw_helper *helper)
{
    int status = 0;
    waitpid(helper->pid, &status, 0);
    close(helper->channel);
    helper->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void sw_helper_end(struct sw_helper *helper)
{
    if (!helper->pid)
        return;
    kill(helper->pid, SIGKILL);
    sw_helper_wait(helper);
}
