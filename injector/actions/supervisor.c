#include "injector/actions/supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/abi/facts.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/memory.h"
#include "analyzers/base/proc.h"
#include "injector/actions/writer.h"
#include "injector/launch/process.h"

#define SHELL "/bin/sh"
#define KILLING_MS 1000 /* a process may be another user's, or stuck in the kernel */
#define KILLING_NAP_MS 5
#define MAX_FACT_LENGTH 32768 /* exec refuses a variable of 128 KiB */

static char *path_in(const char *folder, const char *file)
{
    return folder ? sw_format("%s/%s", folder, file) : NULL;
}

#define NAME_OF_FACT(name) SW_FACT_VARIABLE(name),

static void export_facts(const struct sw_action_job *job, pid_t writer)
{
    static const char *const names[] = {SW_FACTS(NAME_OF_FACT)};
    SW_AUTO_FREE char *pid = writer < 0 ? NULL : sw_format("%u", writer ? (unsigned)writer : job->pid);
    SW_AUTO_FREE char *text = path_in(job->folder, "report.txt");
    SW_AUTO_FREE char *json = path_in(job->folder, "report.json");
    const char *values[SW_FACT_COUNT] = {[SW_FACT_KIND] = sw_incidents[job->kind].name,
                                         [SW_FACT_RULE] = job->rule,
                                         [SW_FACT_PID] = pid,
                                         [SW_FACT_PROGRAM] = job->program,
                                         [SW_FACT_SUMMARY] = job->summary,
                                         [SW_FACT_INCIDENT] = job->folder,
                                         [SW_FACT_REPORT] = text,
                                         [SW_FACT_REPORT_JSON] = json,
                                         [SW_FACT_SEVERITY] = sw_severity_name(job->notice)};
    for (enum sw_fact fact = 0; fact < SW_FACT_COUNT; fact++) {
        SW_AUTO_FREE char *value = sw_format("%.*s", MAX_FACT_LENGTH, values[fact] ? values[fact] : "");
        setenv(names[fact], value, true);
    }
}

/* -1 stands for /dev/null. */
static void set_streams(int input, int output)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(input >= 0 ? input : null, STDIN_FILENO);
    dup2(output >= 0 ? output : null, STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
}

/* The command gets a session of its own, where a child that makes another process group, as `timeout` does,
 * is still found. A byte on `failure` says that it did not start. */
static _Noreturn void become_command(const struct sw_action_job *job, const struct sw_origin_state *origin,
                                     pid_t writer, int output, int failure)
{
    setsid();
    set_streams(-1, output);
    struct sw_error error;
    if (!sw_origin_enter(origin, &error)) {
        dprintf(output, "%s\n", error.text);
    } else {
        export_facts(job, writer);
        execl(SHELL, "sh", "-c", "--", job->plan.command, (char *)NULL);
        dprintf(output, "cannot run " SHELL ": %s\n", strerror(errno));
    }
    _exit(write(failure, "", 1) == 1 ? 126 : 125);
}

/* Returns whether any process of the session was alive. The leader has not been reaped, so its number is
 * nobody else's. */
static bool kill_session(pid_t leader)
{
    bool any = false;
    kill(-leader, SIGKILL);
    kill(leader, SIGKILL);
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct sw_process_stat stat;
        if (pid > 0 && getsid(pid) == leader && kill(pid, SIGKILL) == 0)
            any |= sw_process_stat(pid, &stat) && stat.state != 'Z';
    }
    closedir(processes);
    return any;
}

static void kill_command(pid_t command)
{
    for (int64_t until_ms = sw_now_ms() + KILLING_MS; kill_session(command) && sw_now_ms() < until_ms;)
        poll(NULL, 0, KILLING_NAP_MS);
    waitpid(command, NULL, WNOHANG);
}

static ssize_t gather(int output, struct sw_command_result *result)
{
    char bytes[16384];
    ssize_t size = read(output, bytes, sizeof bytes);
    if (size > 0)
        sw_command_result_add_output(result, bytes, (size_t)size);
    return size;
}

/* Reads only what is in the pipe now: a daemon may go on writing. */
static void gather_the_rest(int output, struct sw_command_result *result)
{
    int left = 0;
    ioctl(output, FIONREAD, &left);
    for (ssize_t size; left > 0 && (size = gather(output, result)) > 0;)
        left -= (int)size;
}

static void await_command(pid_t command, int output, int channel, uint64_t timeout_ns,
                          struct sw_command_result *result)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    enum { OUTPUT, CHANNEL, CHILD, WAITS };
    struct pollfd waits[WAITS] = {{output, POLLIN, 0},
                                  {channel, POLLIN, 0},
                                  {signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN, 0}};
    int64_t until_ms = sw_now_ms() + (int64_t)(timeout_ns / SW_MILLISECOND_NS);
    bool interrupted = false;
    int status = 0;
    while (waitpid(command, &status, WNOHANG) != command) {
        int64_t left_ms = until_ms - sw_now_ms();
        if (interrupted || left_ms <= 0) {
            result->end = interrupted ? SW_COMMAND_INTERRUPTED : SW_COMMAND_TIMED_OUT;
            kill_command(command);
            return;
        }
        poll(waits, WAITS, waits[CHILD].fd < 0 ? KILLING_NAP_MS : (int)left_ms);
        if (waits[OUTPUT].revents && gather(output, result) == 0)
            waits[OUTPUT].fd = -1;
        if (waits[CHILD].revents)
            sigtimedwait(&child, NULL, &(struct timespec){0});
        if (waits[CHANNEL].revents && !(interrupted = recv(channel, &(char){0}, 1, 0) > 0))
            waits[CHANNEL].fd = -1; /* the reporter has gone, and the command keeps its time */
    }
    result->end = WIFEXITED(status) ? SW_COMMAND_EXITED : SW_COMMAND_KILLED;
    result->code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
}

/* A daemon that the command started may still have the pipe as its output, and would die of SIGPIPE if nobody
 * read it. `cat` does that without holding on to a copy of the reporter's memory. */
static void leave_a_drain(int output)
{
    struct pollfd pipe = {.fd = output};
    if ((poll(&pipe, 1, 0) > 0 && pipe.revents & POLLHUP) || fork() != 0)
        return;
    sw_keep_only(&output, 1);
    set_streams(output, -1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (chdir("/") == 0)
        execle("/bin/cat", "cat", (char *)NULL, (char *[]){NULL});
    for (struct sw_command_result ignored = {0}; gather(output, &ignored) > 0;)
        continue;
    _exit(0);
}

static void run(const struct sw_action_job *job, const struct sw_origin_state *origin, int channel,
                struct sw_command_result *result)
{
    pid_t writer = sw_writer_pid(job->recording, job->pid);
    int output[2] = {-1, -1}, failure[2] = {-1, -1};
    int64_t began_ms = sw_now_ms();
    pid_t command =
        pipe2(output, O_CLOEXEC) == 0 && pipe2(failure, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
    if (command == 0)
        become_command(job, origin, writer, output[1], failure[1]);
    if (command < 0) {
        const char *cause = strerror(errno);
        result->end = SW_COMMAND_NOT_STARTED;
        sw_command_result_add_output(result, cause, strlen(cause));
        return;
    }
    close(output[1]);
    await_command(command, output[0], channel, job->plan.timeout_ns, result);
    result->duration_ns = (uint64_t)(sw_now_ms() - began_ms) * SW_MILLISECOND_NS;
    gather_the_rest(output[0], result);
    if (read(failure[0], &(char){0}, 1) > 0)
        result->end = SW_COMMAND_NOT_STARTED;
    leave_a_drain(output[0]);
}

static _Noreturn void become_supervisor(const struct sw_action_job *job, const struct sw_origin_state *origin,
                                        int channel)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    setsid();
    int kept[] = {channel, job->recording};
    sw_keep_only(kept, SW_COUNT_OF(kept));
    prctl(PR_SET_NAME, "sw-action");
    struct sw_command_result result = {0};
    run(job, origin, channel, &result);
    send(channel, &result, sizeof result, MSG_NOSIGNAL);
    _exit(0);
}

int sw_supervisor_start(struct sw_supervisor *supervisor, const struct sw_action_job *job,
                        const struct sw_origin_state *origin)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    pid_t pid = fork();
    if (pid == 0)
        become_supervisor(job, origin, ends[1]);
    int result = pid < 0 ? -errno : 0;
    close(ends[1]);
    if (result)
        close(ends[0]);
    else
        *supervisor = (struct sw_supervisor){pid, ends[0]};
    return result;
}

void sw_supervisor_interrupt(const struct sw_supervisor *supervisor)
{
    send(supervisor->channel, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool sw_supervisor_result(const struct sw_supervisor *supervisor, bool wait, struct sw_command_result *result)
{
    ssize_t size;
    do /* a reset comes ahead of the packet that was sent before it */
        size = recv(supervisor->channel, result, sizeof *result, wait ? 0 : MSG_DONTWAIT);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size != sizeof *result)
        *result = (struct sw_command_result){.end = SW_COMMAND_LOST};
    close(supervisor->channel);
    waitpid(supervisor->pid, NULL, 0);
    return true;
}
