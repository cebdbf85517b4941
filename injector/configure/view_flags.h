/* The options of every command that writes profiles. Context: tool. */
#pragma once
#include "analyzers/base/error.h"
#include "analyzers/profile/view.h"

/* Takes the value given to a row of sw_view_flags. */
bool sw_view_set(struct sw_view *view, int row, const char *value, struct sw_error *error);
