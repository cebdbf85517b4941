/* Top's loop: keys, signals, helpers and the clock. Context: tool. */
#pragma once
#include "injector/top/model.h"

/* Runs until the user quits, and returns the exit status; or dies of the signal that ended it. Returns -1 at
 * once if the terminal is not fit for it. */
int sw_top_live(struct sw_top_model *model, bool unicode);
