/* Becomes a daemon: fork, setsid, fork, chdir to /, stdio on /dev/null, then works and exits.
 * An agent's thread is gone after fork, its relative paths go stale, and its exit hook may hang. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "tests/harmless/harmless.h"

static void run_daemon(int report)
{
    umask(0);
    check(chdir("/") == 0, "chdir failed");
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < 3; fd++)
        dup2(null, fd);
    churn(400);
    char cwd[8];
    check(getcwd(cwd, sizeof cwd) && !strcmp(cwd, "/") && umask(0) == 0, "cwd or umask moved");
    pid_t self = getpid();
    check(write(report, &self, sizeof self) == sizeof self, "cannot report");
    exit(0);
}

int main(void)
{
    int report[2];
    check(pipe(report) == 0, "pipe failed");
    check(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "cannot adopt the daemon");
    churn(50);
    pid_t middle = fork();
    if (middle == 0) {
        close(report[0]);
        check(setsid() > 0, "setsid failed");
        if (fork() == 0)
            run_daemon(report[1]);
        exit(0);
    }
    close(report[1]);
    check(exit_code(middle) == 0, "the middle process failed");
    pid_t daemon_pid;
    check(read(report[0], &daemon_pid, sizeof daemon_pid) == sizeof daemon_pid,
          "the daemon died before reporting");
    check(exit_code(daemon_pid) == 0, "the daemon did not exit cleanly");
    char byte;
    check(read(report[0], &byte, 1) == 0, "extra bytes on the report pipe");
    puts("ok");
}
