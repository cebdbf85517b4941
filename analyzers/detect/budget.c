#include "analyzers/detect/budget.h"

/* An idle program has the allowance of one that uses this much of a core. */
#define MIN_USE 0.1
/* Gaps narrow only if this part of the allowance stays unused, so that they do not widen again at once. */
#define MARGIN 0.25
#define MAX_NARROWINGS 3

/* Doubling a sampler's gap is taken to halve its cost. The cheaper sampler is left alone while it costs
 * little. */
static void widen(struct sw_budget *budget, double *cost, double allowed)
{
    while (cost[SW_SAMPLER_HEAP] + cost[SW_SAMPLER_CPU] > allowed) {
        int dearer = cost[SW_SAMPLER_CPU] > cost[SW_SAMPLER_HEAP] ? SW_SAMPLER_CPU : SW_SAMPLER_HEAP;
        if (budget->doublings[dearer] == SW_MAX_DOUBLINGS)
            return;
        budget->doublings[dearer]++;
        cost[dearer] /= 2;
    }
}

static void narrow(struct sw_budget *budget, double *cost, double allowed)
{
    for (int round = 0; round < MAX_NARROWINGS; round++)
        for (int sampler = 0; sampler < SW_SAMPLER_COUNT; sampler++)
            if (budget->doublings[sampler] &&
                cost[SW_SAMPLER_HEAP] + cost[SW_SAMPLER_CPU] + cost[sampler] < allowed * (1 - MARGIN)) {
                budget->doublings[sampler]--;
                cost[sampler] *= 2;
            }
}

void sw_budget_decide(struct sw_budget *budget, const struct sw_spending *spending, double share)
{
    double used = (double)spending->program_ns, min_used = MIN_USE * (double)spending->wall_ns;
    double allowed = share * (used > min_used ? used : min_used), cost[SW_SAMPLER_COUNT];
    for (int sampler = 0; sampler < SW_SAMPLER_COUNT; sampler++)
        cost[sampler] = (double)spending->cost_ns[sampler];
    bool over = cost[SW_SAMPLER_HEAP] + cost[SW_SAMPLER_CPU] > allowed;
    if (!over)
        narrow(budget, cost, allowed);
    else if (budget->was_over)
        widen(budget, cost, allowed);
    budget->was_over = over;
}
