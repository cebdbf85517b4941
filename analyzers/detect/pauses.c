#include "analyzers/detect/pauses.h"

#include <stdbool.h>

static double minimum(double a, double b)
{
    return a < b ? a : b;
}

static bool is_scheduler_state(uint32_t cause)
{
    return cause == SW_PAUSE_STOP || cause == SW_PAUSE_THROTTLED || cause == SW_PAUSE_CPU_WAIT;
}

/* Whether two rows count separate time, even where their spans overlap. */
static bool known_apart(const struct sw_pause_row *a, const struct sw_pause_row *b)
{
    if (is_scheduler_state(a->cause) && is_scheduler_state(b->cause))
        return true;
    return a->cause == b->cause && (a->length_ns < a->span_ns || b->length_ns < b->span_ns);
}

static uint64_t shared_ns(const struct sw_pause_row *a, const struct sw_pause_row *b)
{
    uint64_t start = a->start_ns > b->start_ns ? a->start_ns : b->start_ns;
    uint64_t a_end = a->start_ns + a->span_ns, b_end = b->start_ns + b->span_ns;
    uint64_t end = a_end < b_end ? a_end : b_end;
    return end > start ? end - start : 0;
}

static uint64_t uncounted_ns(const struct sw_pause_row *row, double counted_ns)
{
    double share = counted_ns > 0 ? minimum(1, counted_ns / (double)row->span_ns) : 0;
    return row->length_ns - (uint64_t)((double)row->length_ns * share);
}

void sw_pause_ledger_add(struct sw_pause_ledger *ledger, const struct sw_pause_row *row)
{
    double in_total = 0, in_cause = 0;
    for (size_t i = 0; i < ledger->added && i < SW_PAUSES_REMEMBERED; i++) {
        const struct sw_ledger_entry *earlier = &ledger->recent[i];
        uint64_t shared = shared_ns(row, &earlier->row);
        if (!shared || known_apart(row, &earlier->row))
            continue;
        double part = (double)shared / (double)earlier->row.span_ns;
        in_total += part * (double)earlier->in_total_ns;
        in_cause += earlier->row.cause == row->cause ? part * (double)earlier->in_cause_ns : 0;
    }
    struct sw_ledger_entry entry = {*row, uncounted_ns(row, in_total), uncounted_ns(row, in_cause)};
    ledger->recent[ledger->added++ % SW_PAUSES_REMEMBERED] = entry;
    ledger->total_ns += entry.in_total_ns;
    ledger->by_cause.causes[row->cause].ns += entry.in_cause_ns;
    ledger->by_cause.causes[row->cause].count += row->count;
}

uint64_t sw_throttled_ns(const struct sw_throttling *throttling, uint64_t demand_ns)
{
    if (!throttling->periods || !throttling->quota_ns || !throttling->period_ns)
        return 0;
    double periods = (double)throttling->periods, summed = (double)throttling->summed_ns;
    double allowed = periods * (double)throttling->quota_ns;
    /* Each CPU that the cgroup used spent those periods either running or throttled. */
    double cpus = (summed + allowed) / (periods * (double)throttling->period_ns);
    /* A program that slept while its neighbours used the quota was not held up. */
    double involved = minimum(1, 2 * (double)demand_ns / allowed);
    return (uint64_t)(summed / (cpus > 1 ? cpus : 1) * involved);
}
