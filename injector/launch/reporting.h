/* The reporter runs as a process of its own, so that no fault or delay in it can touch the program. It holds
 * none of the user's streams, and talks to whoever started it over a channel of packets.
 * Context: tool. */
#pragma once
#include "injector/launch/launch.h"

/* The first byte of a packet from the reporter. */
enum sw_reporter_news {
    SW_NEWS_LINE = 'L', /* the rest is a line for standard error */
    SW_NEWS_DONE = 'E', /* the summary is written, and the reporter ends */
    SW_NEWS_DETACHED =
        'D',          /* the summary is written, and it goes on for processes that outlive the program */
    SW_NEWS_NONE = 0, /* not sent: the channel closed */
};

#define SW_LONGEST_NEWS 16384

/* Returns the reporter's pid and the channel to it; or says why not, and returns -1. */
pid_t sw_reporting_start(struct sw_launch *launch, int *channel);

/* The one packet to the reporter. If the channel is shut instead, it watches for the end by itself. */
void sw_reporting_program_ended(int channel, int wait_status);

/* Waits for one packet, and says it if it is a line. If the reporter has failed, says that. */
enum sw_reporter_news sw_reporting_relay(const struct sw_launch *launch, int channel);

/* The body of the reporter's process. */
void sw_follow_run(struct sw_launch *launch, int channel);
