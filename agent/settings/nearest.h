/* Guessing which name a user meant.
 * Context: hook. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define SW_SETTING_NAME_SIZE 80

struct sw_name {
    char text[SW_SETTING_NAME_SIZE];
};

/* Start with {.typed = ...}, offer every known name, then read `best`. */
struct sw_nearest {
    const char *typed; /* counts up to any '=' */
    struct sw_name best;
    size_t distance;
};

/* Returns whether `known` is the nearest so far. */
bool sw_nearest_offer(struct sw_nearest *nearest, const char *known);
