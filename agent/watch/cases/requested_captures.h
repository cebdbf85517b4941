/* Carries out the captures that the program asks for. Each has a case of its own, of the kind `manual`, so
 * they may overlap with each other and with `selfwatch capture`. Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"

/* For a new process. */
void sw_orders_begin(void);

/* Begins and ends captures as the program has asked. Returns when to come again. */
uint64_t sw_orders_work(uint64_t now, const struct sw_reading *latest);

/* At every look of the manual rule, whose count and state then cover these too. */
void sw_orders_show(struct sw_case *manual);

/* The program is ending. */
void sw_orders_finish(const struct sw_reading *last);
