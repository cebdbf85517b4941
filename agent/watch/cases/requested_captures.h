/* Carries out the captures that the program asks for. Each has a case of its own, of the kind `manual`, so
 * they may overlap with each other and with `selfwatch capture`. Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"

/* Begins and ends captures as the program has asked. Returns when to come again. */
uint64_t sw_requested_captures_work(const struct sw_watcher_tick *tick);

/* At every look of the manual rule, whose count and state then cover these too. */
void sw_requested_captures_show(struct sw_case *manual);
