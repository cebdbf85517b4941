/* Spelling the names of settings, and guessing which one a user meant.
 * Context: tool. */
#pragma once
#include "agent/settings/settings.h"

struct sw_name sw_setting_name(int index, enum sw_spelling spelling);

void sw_nearest_offer_settings(struct sw_nearest *nearest, enum sw_spelling spelling);
