/* The options of every command that writes profiles. Context: tool. */
#pragma once
#include "analyzers/profile/view.h"

/* Takes the value given to a row of sw_view_flags. Says what is wrong and returns false. */
bool sw_view_set(struct sw_view *view, int row, const char *value);
