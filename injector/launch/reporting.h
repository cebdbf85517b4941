/* The reporter runs as a process of its own, so that no fault or delay in it can touch the program. It holds
 * none of the user's streams, and talks to whoever started it over a channel of packets.
 * Context: tool. */
#pragma once
#include <stdatomic.h>

#include "analyzers/report/gate.h"
#include "injector/launch/launch.h"

/* The first byte of a packet from the reporter. */
enum sw_reporter_packet {
    SW_REPORTER_LINE = 'L',     /* the rest is a line for standard error */
    SW_REPORTER_WAIT = 'W',     /* the rest is how many milliseconds commands may yet delay the summary */
    SW_REPORTER_VERDICT = 'V',  /* the rest is the number of --fail-on's verdict */
    SW_REPORTER_DONE = 'E',     /* the summary is written, and the reporter ends */
    SW_REPORTER_DETACHED = 'D', /* likewise, but the reporter stays for processes that are left */
    SW_REPORTER_NONE = 0,       /* not sent: the channel closed */
};

#define SW_MAX_REPORTER_PACKET 16384

/* What the reporter has said besides lines. All zeros at first. */
struct sw_reporter_status {
    _Atomic int64_t busy_until_ms;
    _Atomic enum sw_verdict verdict;
};

/* Returns the reporter's pid and the channel to it; or says why not, and returns -1. */
pid_t sw_reporting_start(struct sw_launch *launch, int *channel);

/* The first packet to the reporter. If the channel is shut instead, it watches for the end by itself. */
void sw_reporting_program_ended(int channel, int wait_status);

/* The second packet, if any: commands that are still running are to be killed. */
void sw_reporting_hurry(int channel);

/* Waits for one packet, and says it if it is a line. If the reporter has failed, says that. Whatever is not
 * the last packet is returned as SW_REPORTER_LINE. */
enum sw_reporter_packet sw_reporting_relay(const struct sw_launch *launch, int channel,
                                           struct sw_reporter_status *status);

/* The body of the reporter's process. */
void sw_follow_run(struct sw_launch *launch, int channel);
