/* Has a value stayed above a threshold for long enough? Pure: the caller passes the time. Context: watcher.
 */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it has seen nothing. */
struct sw_sustained {
    bool above;
    uint64_t since_ns; /* when the value last crossed the threshold, either way */
    double sum;        /* of value x time since then */
};

enum sw_sustained_verdict {
    SW_STAYS_BELOW,
    SW_JUST_BELOW,
    SW_JUST_ABOVE,
    SW_STAYS_ABOVE,
};

/* Takes the mean value over [from_ns, to_ns). */
enum sw_sustained_verdict sw_sustained_add(struct sw_sustained *state, uint64_t from_ns, uint64_t to_ns,
                                           double value, double threshold, uint64_t for_ns);

/* The mean value since the last crossing. */
double sw_sustained_mean(const struct sw_sustained *state, uint64_t now_ns);
