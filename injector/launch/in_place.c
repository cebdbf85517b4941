/* With --exec there is no launcher, so a detached process relays the reporter's lines. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "injector/launch/process.h"
#include "injector/launch/reporting.h"

#define POLL_MS 1000

static bool program_has_our_stream(pid_t program)
{
    char path[32];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", program, STDERR_FILENO);
    if (stat(path, &theirs) != 0)
        return errno == EACCES; /* the program changed user, so there is no telling */
    return fstat(STDERR_FILENO, &ours) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* Whoever reads standard error waits until all have closed it, so the relay ends soon after the program does.
 */
static void relay_while_shared(const struct sw_launch *launch, int channel)
{
    struct sw_reporter_status status = {0};
    for (bool shared = true;;) {
        if (poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, POLL_MS) > 0) {
            if (sw_reporting_relay(launch, channel, &status) != SW_REPORTER_LINE)
                return;
        } else if (!shared && sw_now_ms() >= status.busy_until_ms) {
            return;
        } else {
            shared = program_has_our_stream(launch->program);
        }
    }
}

static _Noreturn void become_relay(struct sw_launch *launch)
{
    int channel;
    setsid();
    pid_t reporter = sw_reporting_start(launch, &channel);
    int kept[] = {STDERR_FILENO, channel};
    sw_keep_only(kept, sizeof kept / sizeof *kept);
    sw_retitle("sw-relay", launch->last_word);
    shutdown(channel, SHUT_WR);
    if (reporter > 0 && chdir("/") == 0)
        relay_while_shared(launch, channel);
    sw_keep_only(NULL, 0);
    if (getppid() == launch->program) /* as an orphan, the reporter would become the program's child */
        waitpid(reporter, NULL, 0);
    _exit(0);
}

/* A child that sends no signal when it ends, and that wait() passes over unless it is given __WALL. */
static pid_t fork_unseen(void)
{
    return (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
}

/* Process 1 inherits every orphan, so there the relay stays an unseen child. */
static void detach_relay(struct sw_launch *launch)
{
    pid_t middle = fork_unseen();
    if (middle == 0 && (launch->program == 1 || fork() == 0))
        become_relay(launch);
    if (middle == 0)
        _exit(0);
    if (middle > 0 && launch->program != 1)
        waitpid(middle, NULL, __WALL);
}

int sw_launch_in_place(struct sw_launch *launch)
{
    int subreaper = 0, started[2] = {-1, -1};
    launch->program = getpid();
    if (prctl(PR_GET_CHILD_SUBREAPER, &subreaper) == 0 && subreaper)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    bool can_wait = pipe2(started, O_CLOEXEC) == 0;
    detach_relay(launch);
    close(started[1]);
    /* The pipe closes once the reporter exists, so that it is older than every process of the run. */
    if (can_wait)
        poll(&(struct pollfd){.fd = started[0], .events = POLLIN}, 1, POLL_MS);
    if (subreaper)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    return sw_launch_abandon(launch, sw_launch_exec(launch));
}
