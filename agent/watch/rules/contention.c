#include "agent/watch/cases/rate_rule.h"
#include "agent/watch/cases/workload_rule.h"
#include "agent/watch/locks/lock_holders.h"
#include "agent/watch/locks/lock_profile.h"

#define LOOK_GAP (5 * SW_MILLISECOND)
/* Looks take at most one part in this many of the watcher's time. */
#define REST_FOR_WORK 20
#define RETRY_GAP (15 * SW_SECOND)

struct contention {
    struct sw_sustained waiting;
    struct sw_holder_watch holders;
    uint64_t retry_ns, random;
    bool fell_at_once, is_judged; /* by the first interval of the capture */
};

/* The gaps vary, so that looks do not fall in step with the program. */
static void look_at_holders(struct sw_case *self, uint64_t now)
{
    struct contention *contention = self->state;
    uint64_t before = sw_clock(CLOCK_THREAD_CPUTIME_ID);
    sw_holders_look(&contention->holders, now, false);
    sw_lock_profile_collect(false);
    uint64_t gap = SW_MAX((sw_clock(CLOCK_THREAD_CPUTIME_ID) - before) * REST_FOR_WORK, LOOK_GAP);
    self->due_ns = SW_MIN(now + gap + sw_random(&contention->random) % gap,
                          self->head.tripped_ns + self->settings->capture);
}

static void begin_capture(struct sw_case *self)
{
    struct contention *contention = self->state;
    uint64_t now = sw_now();
    if (now < contention->retry_ns || !sw_lock_evidence_begin(now))
        return;
    sw_workload_open(self, SW_COUNTER_LOCK_WAIT_NS, &contention->waiting);
    contention->fell_at_once = contention->is_judged = false;
    contention->holders = (struct sw_holder_watch){0};
    look_at_holders(self, now);
}

/* The capture must confirm the counter, once idle and deadlocked waiters are left aside. */
static void end_capture(struct sw_case *self, const struct sw_reading *latest, uint16_t flags)
{
    (void)latest;
    struct contention *contention = self->state;
    uint64_t now = sw_now();
    sw_holders_look(&contention->holders, now, true);
    double waited = (double)sw_lock_evidence_complete(now);
    double span = (double)(now - self->head.tripped_ns) / SW_SECOND;
    bool confirmed = waited > 0 && waited >= self->threshold * span / (contention->fell_at_once ? 1 : 4);
    sw_lock_evidence_end(confirmed ? self->number : 0);
    if (confirmed) {
        sw_case_report(self, flags);
    } else {
        sw_case_drop(self);
        contention->retry_ns = now + SW_MIN(RETRY_GAP, self->settings->cooldown);
    }
}

static double waiting_rate(const struct sw_case *self, const struct sw_reading *before,
                           const struct sw_reading *now)
{
    double rate = sw_counter_rate(before, now, SW_COUNTER_LOCK_WAIT_NS);
    if (rate < self->threshold)
        return rate;
    return SW_MAX(rate - (double)sw_count_excused_waiters(sw_now()) * SW_SECOND, 0);
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    struct contention *contention = self->state;
    self->threshold = sw_agent.settings.contention_threshold * SW_SECOND;
    double rate = waiting_rate(self, before, now);
    enum sw_sustained_verdict verdict =
        sw_rate_rule_add(self, &contention->waiting, before, now, rate, sw_agent.settings.contention_for);
    sw_workload_review(self, SW_SETTING_contention_threshold, &contention->waiting);
    if (self->capturing && !contention->is_judged) {
        contention->is_judged = true;
        contention->fell_at_once = rate < self->threshold / 2;
    }
    if (!self->capturing)
        sw_rate_rule_act(self, verdict, begin_capture);
    else if (sw_rate_rule_is_calm(self, sw_counter_rate(before, now, SW_COUNTER_LOCK_WAIT_NS)))
        end_capture(self, now, 0);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    uint64_t now = sw_now();
    if (now >= self->head.tripped_ns + self->settings->capture)
        end_capture(self, latest, 0);
    else
        look_at_holders(self, now);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    sw_rate_rule_finish(self, last, end_capture);
}

const struct sw_rule sw_rule_contention = {
    .state_size = sizeof(struct contention),
    .unit = SW_UNIT_NS,
    .per_second = true,
    .judge = judge,
    .due = due,
    .finish = finish,
};
