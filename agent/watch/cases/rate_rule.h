/* The steps shared by the rules that trip when a rate stays above the case's threshold. Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"
#include "analyzers/detect/sustained.h"

typedef void sw_capture_beginner(struct sw_case *self);
typedef void sw_capture_ender(struct sw_case *self, const struct sw_reading *latest, uint16_t flags);

/* Adds one interval's rate to `history`, and sets the case's `value` and `rising`. */
enum sw_sustained_verdict sw_rate_rule_add(struct sw_case *self, struct sw_sustained *history,
                                           const struct sw_reading *before, const struct sw_reading *now,
                                           double rate, uint64_t for_ns);

/* Whether a capture should end early: once the spike is over, going on would only mix the calm into it. */
bool sw_rate_rule_is_calm(const struct sw_case *self, double rate);

/* Between captures: ends the incident or begins a capture, if the verdict calls for either. */
void sw_rate_rule_act(struct sw_case *self, enum sw_sustained_verdict verdict, sw_capture_beginner *begin);

/* The program is ending. */
void sw_rate_rule_finish(struct sw_case *self, const struct sw_reading *last, sw_capture_ender *end);
