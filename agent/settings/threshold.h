/* The value of a rule's `above` or `below`, whose meaning depends on the counter.
 * Context: hook. */
#pragma once
#include "agent/abi/counters.h"

/* What a counter is measured in. */
struct sw_scale {
    enum sw_unit unit;
    bool per_second;
    bool any_unit; /* a number of the program's own, which may stand for anything */
};

/* Reads 64MiB, 10MiB/s, 50%, 250ms, 2k, 30/min, 1.5 or -3 in the scale's terms. With `any_unit`, the scale
 * takes the text's unit. Returns NULL, or why the text does not suit. */
const char *sw_threshold_read(const char *text, struct sw_scale *scale, double *value);
