/* Spelling the names of settings, and guessing which one a user meant.
 * Context: tool. */
#pragma once
#include "agent/settings/settings.h"

struct sw_name {
    char text[SW_SETTING_NAME_SIZE];
};

struct sw_name sw_setting_name(int index, enum sw_spelling spelling);

/* Start with {.typed = ...}, offer every known name, then read `best`. */
struct sw_nearest {
    const char *typed; /* counts up to any '=' */
    struct sw_name best;
    size_t distance;
};

/* Returns whether `known` is the nearest so far. */
bool sw_nearest_offer(struct sw_nearest *nearest, const char *known);
void sw_nearest_offer_settings(struct sw_nearest *nearest, enum sw_spelling spelling);
