/* The processes that do top's slow work, so that neither a delay nor a fault in it reaches the display.
 * Context: tool. */
#pragma once
#include <sys/types.h>

struct sw_helper {
    pid_t pid;   /* 0 if there is none */
    int channel; /* a stream socket, which closes when the helper ends */
};

/* Like fork. The helper has its end of the channel, no other descriptor and no terminal, and gets SIGTERM
 * when top ends. */
pid_t sw_helper_fork(struct sw_helper *helper);
/* Returns its exit status, or -1 if a signal ended it. */
int sw_helper_wait(struct sw_helper *helper);
/* Kills it, if it has not ended, and waits for it. */
void sw_helper_end(struct sw_helper *helper);
