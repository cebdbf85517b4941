#include "agent/watch/cpu/budget.h"

#include "agent/core/base/notes.h"
#include "agent/core/heap/heap_sampler.h"
#include "agent/watch/cpu/cpu_sampler.h"
#include "agent/watch/record/feature.h"

#define MIN_PERIOD (900 * SW_MILLISECOND)

static struct {
    struct sw_budget decision;
    struct sw_spending before; /* totals, at the last review */
    uint64_t charged_ns[SW_SAMPLER_COUNT];
} budget;

static void reset(void)
{
    budget = (__typeof__(budget)){.before.wall_ns = sw_now()};
    sw_heap_widen(0);
}

void sw_budget_charge(enum sw_sampler sampler, uint64_t cost_ns)
{
    bool exempt = sampler == SW_SAMPLER_HEAP ? !sw_heap_on_budget() : sw_cpu_sampler_is_fast();
    budget.charged_ns[sampler] += exempt ? 0 : cost_ns;
}

uint64_t sw_budget_widening(enum sw_sampler sampler)
{
    return 1ULL << budget.decision.doublings[sampler];
}

static struct sw_spending totals(const struct sw_reading *reading)
{
    struct sw_spending now = {reading->time_ns,
                              reading->value[SW_COUNTER_CPU_NS],
                              {budget.charged_ns[SW_SAMPLER_HEAP], budget.charged_ns[SW_SAMPLER_CPU]}};
    SW_EACH_THREAD(thread)
        now.cost_ns[SW_SAMPLER_HEAP] += SW_PEEK(thread->totals.heap_sampling_ns);
    return now;
}

static void apply(void)
{
    static const char *const names[] = {[SW_SAMPLER_HEAP] = "heap", [SW_SAMPLER_CPU] = "CPU"};
    sw_heap_widen(budget.decision.doublings[SW_SAMPLER_HEAP]);
    sw_cpu_sampler_widen(budget.decision.doublings[SW_SAMPLER_CPU]);
    for (int sampler = 0; sampler < SW_SAMPLER_COUNT; sampler++)
        if (budget.decision.doublings[sampler])
            sw_note(SW_NOTE_FEATURE_OFF,
                    "fewer %s samples were taken at times, to stay within watch.budget; estimates are "
                    "coarser but not biased",
                    names[sampler]);
}

void sw_budget_review(struct sw_reading *reading)
{
    if (reading->time_ns - budget.before.wall_ns < MIN_PERIOD)
        return;
    struct sw_spending now = totals(reading);
    struct sw_spending period = {.wall_ns = now.wall_ns - budget.before.wall_ns,
                                 .program_ns = now.program_ns - budget.before.program_ns};
    for (int sampler = 0; sampler < SW_SAMPLER_COUNT; sampler++)
        period.cost_ns[sampler] = now.cost_ns[sampler] - budget.before.cost_ns[sampler];
    budget.before = now;
    sw_budget_decide(&budget.decision, &period, sw_agent.settings.watch_budget);
    apply();
    reading->value[SW_COUNTER_HEAP_WIDENING] = sw_budget_widening(SW_SAMPLER_HEAP);
    reading->value[SW_COUNTER_CPU_WIDENING] = sw_budget_widening(SW_SAMPLER_CPU);
}

const struct sw_feature sw_feature_budget = {.reset = reset};
