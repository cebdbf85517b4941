#include "analyzers/detect/pauses.h"

#include <stdbool.h>

#define SECOND_NS 1000000000ULL
#define BRIEF_NS SECOND_NS
#define REAL_SHARE 0.25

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

bool sw_pause_is_loss(const struct sw_pause_row *row, uint64_t threshold_ns)
{
    return row->cause != SW_PAUSE_STOP &&
           (row->cause != SW_PAUSE_CPU_WAIT || sw_pause_mean_ns(row) >= threshold_ns);
}

void sw_pause_share_add(struct sw_pause_share *share, uint64_t age_ns, uint64_t lost_ns)
{
    uint64_t then = share->age_ns / SECOND_NS, now = age_ns / SECOND_NS;
    for (uint64_t second = then + 1; second <= now && second <= then + SW_PAUSE_SHARE_SECONDS; second++)
        share->lost_ns[second % SW_PAUSE_SHARE_SECONDS] = 0;
    share->lost_ns[now % SW_PAUSE_SHARE_SECONDS] += lost_ns;
    share->age_ns = age_ns;
}

enum sw_notice sw_pause_notice(const struct sw_pause_share *share, const struct sw_pause_row *longest)
{
    uint64_t lost_ns = 0;
    for (size_t i = 0; i < SW_PAUSE_SHARE_SECONDS; i++)
        lost_ns += share->lost_ns[i];
    double span_ns = minimum((double)share->age_ns, (double)(SW_PAUSE_SHARE_SECONDS * SECOND_NS));
    if (lost_ns >= BRIEF_NS && (double)lost_ns >= REAL_SHARE * span_ns)
        return SW_NOTICE_NONE;
    if (longest->cause == SW_PAUSE_STOP)
        return SW_NOTICE_STOPPED;
    /* The kernel's delays above memory.high only grow until memory is freed. */
    bool is_brief = sw_pause_mean_ns(longest) < BRIEF_NS && longest->cause != SW_PAUSE_MEMORY_HIGH;
    return is_brief ? SW_NOTICE_BRIEF_PAUSE : SW_NOTICE_NONE;
}
