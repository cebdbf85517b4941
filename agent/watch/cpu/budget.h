/* Keeps what sampling costs within watch.budget. Context: watcher, unless a function says otherwise. */
#pragma once
#include "agent/watch/record/feature.h"
#include "analyzers/detect/budget.h"

/* The watcher has spent this long on a sampler's behalf. */
void sw_budget_charge(enum sw_sampler sampler, uint64_t cost_ns);

/* Once an interval. A change shows in the reading at once. */
void sw_budget_review(struct sw_reading *reading);

/* How many times wider than they were set a sampler's gaps are. */
uint64_t sw_budget_widening(enum sw_sampler sampler);
