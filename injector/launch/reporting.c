#include "injector/launch/reporting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "injector/launch/process.h"
#include "injector/launch/tally.h"
#include "injector/say.h"

static void say_failure(const struct sw_launch *launch, const char *what)
{
    sw_say("the reporter %s; the program is not affected, and `selfwatch report %s` makes the reports", what,
           launch->output.shown);
}

static _Noreturn void become_reporter(struct sw_launch *launch, int channel)
{
    setsid();
    umask(077);
    int kept[] = {channel, launch->tally, launch->server.listener, launch->server.folder};
    sw_keep_only(kept, sizeof kept / sizeof *kept);
    sw_retitle("sw-reporter", launch->last_word);
    sw_recording_socket_serve(&launch->server);
    sw_follow_run(launch, channel);
    _exit(0);
}

pid_t sw_reporting_start(struct sw_launch *launch, int *channel)
{
    int ends[2] = {-1, -1};
    pid_t reporter = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (reporter == 0)
        become_reporter(launch, ends[1]);
    close(ends[1]);
    *channel = ends[0];
    if (reporter < 0) {
        say_failure(launch, "could not be started");
        sw_tally_remove(launch->id);
    }
    return reporter;
}

void sw_reporting_program_ended(int channel, int wait_status)
{
    send(channel, &wait_status, sizeof wait_status, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void sw_reporting_hurry(int channel)
{
    send(channel, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

enum sw_reporter_packet sw_reporting_relay(const struct sw_launch *launch, int channel,
                                           struct sw_reporter_status *status)
{
    char packet[SW_MAX_REPORTER_PACKET + 1];
    ssize_t length;
    do /* a reset comes ahead of the packets that were sent before it */
        length = recv(channel, packet, SW_MAX_REPORTER_PACKET, 0);
    while (length < 0 && (errno == EINTR || errno == ECONNRESET));
    if (length <= 0) {
        sw_tally_remove(launch->id);
        say_failure(launch, "failed");
        return SW_REPORTER_NONE;
    }
    packet[length] = '\0';
    if (packet[0] == SW_REPORTER_LINE)
        sw_say_verbatim(packet + 1);
    else if (packet[0] == SW_REPORTER_WAIT)
        status->busy_until_ms = sw_now_ms() + strtoll(packet + 1, NULL, 10);
    else if (packet[0] == SW_REPORTER_VERDICT)
        status->verdict = (enum sw_verdict)strtol(packet + 1, NULL, 10);
    else
        return (enum sw_reporter_packet)packet[0];
    return SW_REPORTER_LINE;
}
