/* A signal does not say whether it was sent to one process or to its whole group. The witness is an idle
 * member of the launcher's group: what it got as well, the program got as well. The kernel signals the newest
 * member of a group first, so the witness has the signal by the time the launcher asks.
 * Context: tool. */
#pragma once
#include <signal.h>
#include <stdbool.h>

struct sw_witness {
    pid_t pid; /* -1 if there is none, in which case it has seen nothing */
    int channel;
    int questions;
};

/* Every signal must be blocked. The witness ends with the launcher. */
struct sw_witness sw_witness_start(pid_t program, char *last_word);

/* Whether the witness got this signal from the same sender. It then forgets it. */
bool sw_witness_saw(struct sw_witness *witness, const siginfo_t *signal);

/* Call before stopping. If only the program is continued or killed, the witness continues the launcher. */
void sw_witness_keep_watch(struct sw_witness *witness);

void sw_witness_stop(const struct sw_witness *witness);
