#include "agent/watch/cases/known_causes.h"
#include "agent/watch/cpu/pause_log.h"
#include "agent/watch/record/identity.h"
#include "analyzers/detect/pauses.h"

/* The evidence is there already; the capture only shows whether more pauses follow. */
#define MAX_CAPTURE SW_SECOND
#define CALM (10 * SW_SECOND)

struct pausing {
    uint64_t last_long_ns, lost_ns;
    struct sw_pause_share share;
};

static enum sw_notice notice_for(const struct pausing *pausing, const struct sw_pause_row *longest)
{
    return sw_agent.settings.given[SW_SETTING_pause_threshold] ? SW_NOTICE_NONE
                                                               : sw_pause_notice(&pausing->share, longest);
}

static void weigh(struct sw_case *self, const struct sw_pause_row *longest)
{
    sw_case_weigh_key(self, (uint64_t)longest->cause + 1);
}

static void look(struct sw_case *self, uint64_t now)
{
    struct pausing *pausing = self->state;
    const struct sw_pause_row *longest = sw_pause_log_longest();
    sw_pause_share_add(&pausing->share, now - sw_process_began_ns(),
                       sw_pause_log_lost_ns() - pausing->lost_ns);
    pausing->lost_ns = sw_pause_log_lost_ns();
    self->threshold = (double)sw_agent.settings.pause_threshold;
    self->value = longest ? (double)sw_pause_mean_ns(longest) : 0;
    if (longest && self->value >= self->threshold) {
        pausing->last_long_ns = now;
        /* A problem needs evidence of its own, so it does not wait out a notice's cooldown. */
        if (self->head.notice && !notice_for(pausing, longest))
            self->quiet_until_ns = 0;
        weigh(self, longest);
        if (sw_case_may_open_for_evidence(self, notice_for(pausing, longest))) {
            sw_case_open(self, SW_COUNTER_NONE, longest->start_ns);
            /* A watcher that is throttled may be long in coming round again. */
            bool hurries = longest->cause == SW_PAUSE_MEMORY_HIGH;
            self->due_ns = now + (hurries ? 0 : SW_MIN(self->settings->capture, MAX_CAPTURE));
        }
    } else if (now - pausing->last_long_ns >= CALM) {
        sw_case_close(self, SW_PHASE_ENDED);
    }
    if (!self->capturing)
        sw_pause_log_clear_longest();
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    (void)latest;
    const struct sw_pause_row *longest = sw_pause_log_longest();
    bool stays_problem = self->ongoing && !self->head.notice;
    enum sw_notice notice = longest && !stays_problem ? notice_for(self->state, longest) : SW_NOTICE_NONE;
    /* Not sw_case_classify, which would make a problem of the earlier capture's evidence. */
    self->head.notice = notice;
    if (longest)
        weigh(self, longest);
    sw_pause_log_write_longest(self->number);
    sw_case_report(self, 0);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    look(self, last->time_ns);
    if (self->capturing)
        due(self, last);
    sw_case_close(self, SW_PHASE_ENDED);
}

const struct sw_rule sw_rule_pause = {
    .state_size = sizeof(struct pausing),
    .unit = SW_UNIT_NS,
    .look = look,
    .due = due,
    .finish = finish,
};
