#include "agent/watch/cases/rate_rule.h"

enum sw_sustained_verdict sw_rate_rule_add(struct sw_case *self, struct sw_sustained *history,
                                           const struct sw_reading *before, const struct sw_reading *now,
                                           double rate, uint64_t for_ns)
{
    enum sw_sustained_verdict verdict =
        sw_sustained_add(history, before->time_ns, now->time_ns, rate, self->threshold, for_ns);
    self->rising = history->above;
    self->value = self->rising ? sw_sustained_mean(history, now->time_ns) : rate;
    return verdict;
}

bool sw_rate_rule_is_calm(const struct sw_case *self, double rate)
{
    return rate < self->threshold / 4;
}

void sw_rate_rule_act(struct sw_case *self, enum sw_sustained_verdict verdict, sw_capture_beginner *begin)
{
    if (verdict == SW_STAYS_BELOW)
        sw_case_close(self, SW_PHASE_ENDED);
    else if (verdict == SW_STAYS_ABOVE && sw_case_may_open(self))
        begin(self);
}

void sw_rate_rule_finish(struct sw_case *self, const struct sw_reading *last, sw_capture_ender *end)
{
    if (self->capturing)
        end(self, last, SW_INCIDENT_CUT_SHORT);
    if (!self->rising)
        sw_case_close(self, SW_PHASE_ENDED);
}
