/* Sleeps until the recordings may have changed.
 * Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct sw_changes {
    const char *directory; /* the run's output, absolute */
    int notifier;
    bool tried_notifier;
    int64_t last_ms;
    bool polls_often; /* there is more to look at than the recordings, so the sleep is short */
};

struct sw_changes sw_changes_in(const char *directory);

/* Returns true, at once, if the descriptor `other` becomes readable first. It may be -1. */
bool sw_changes_wait(struct sw_changes *changes, int other);
