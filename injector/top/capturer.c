#include "injector/top/capturer.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/memory.h"
#include "injector/commands.h"

#define OWN_PREFIX "selfwatch: "

static _Noreturn void capture(int channel, pid_t target, const char *event)
{
    dup2(channel, STDOUT_FILENO);
    dup2(channel, STDERR_FILENO);
    /* The report is to be finished even if top has gone. */
    signal(SIGPIPE, SIG_IGN);
    char *words[] = {sw_copy_text(sw_command_capture.name), sw_format("%d", target), sw_copy_text(event),
                     NULL};
    _exit(sw_dispatch(words));
}

bool sw_capturer_start(struct sw_capturer *capturer, pid_t target, const char *event)
{
    *capturer = (struct sw_capturer){.target = target, .event = event, .began_ms = sw_now_ms()};
    pid_t pid = sw_helper_fork(&capturer->helper);
    if (pid == 0)
        capture(capturer->helper.channel, target, event);
    return pid > 0;
}

bool sw_capturer_listen(struct sw_capturer *capturer)
{
    char bytes[4096], *said = capturer->said;
    ssize_t count = read(capturer->helper.channel, bytes, sizeof bytes);
    if (count > 0) {
        size_t kept = MIN((size_t)count, sizeof capturer->said - 1 - capturer->length);
        memcpy(said + capturer->length, bytes, kept);
        capturer->length += kept;
        return false;
    }
    int status = sw_helper_wait(&capturer->helper);
    capturer->failed = status != 0 && status != 128 + SIGTERM;
    said[strcspn(said, "\n")] = '\0';
    if (strncmp(said, OWN_PREFIX, strlen(OWN_PREFIX)) == 0)
        memmove(said, said + strlen(OWN_PREFIX), strlen(said) - strlen(OWN_PREFIX) + 1);
    if (!*said)
        snprintf(said, sizeof capturer->said, "the capture ended without a report");
    return true;
}

void sw_capturer_cut_short(const struct sw_capturer *capturer)
{
    if (capturer->helper.pid)
        kill(capturer->helper.pid, SIGTERM);
}
