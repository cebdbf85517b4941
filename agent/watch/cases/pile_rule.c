#include "agent/watch/cases/pile_rule.h"

#include "agent/core/threads/timer.h"
#include "agent/watch/cases/growth_causes.h"
#include "agent/watch/cpu/messages.h"

/* The time between the two censuses is the length of the rise divided by this. */
#define GAP_PART 4
/* The time between reviews is at least this many times the cost of one. */
#define REST_PER_SURVEY 500

static void count(struct sw_pile_case *state, const struct sw_pile_facts *facts, bool first_round)
{
    sw_messages_collect();
    state->census.first_round = first_round;
    state->census.recent_ns = state->suspected.from.time_ns;
    facts->count(&state->census);
}

static void survey(struct sw_pile_case *state, const struct sw_pile_facts *facts)
{
    uint64_t cpu_ns = sw_thread_cpu_ns(sw_agent.watcher_tid);
    state->use = facts->survey(state->suspected.from.time_ns, state->surveyed_ns);
    state->surveyed_ns = sw_now();
    cpu_ns = sw_thread_cpu_ns(sw_agent.watcher_tid) - cpu_ns;
    state->next_survey_ns = state->surveyed_ns + SW_MAX(facts->terms.for_ns, cpu_ns * REST_PER_SURVEY);
}

static void open_case(struct sw_case *self, const struct sw_pile_facts *facts)
{
    struct sw_pile_case *state = self->state;
    const struct sw_rise *rise = &state->pile.rise;
    state->suspected = *rise;
    state->first_round_ns = 0;
    sw_case_open(self, facts->counter, rise->from.time_ns ? rise->from.time_ns : rise->to.time_ns);
}

static void report(struct sw_case *self, const struct sw_pile_facts *facts, uint16_t flags, bool in_use)
{
    struct sw_pile_case *state = self->state;
    uint64_t now = facts->now.time_ns, from = state->suspected.from.time_ns;
    struct sw_pile_head head = {.count = (uint64_t)facts->now.level,
                                .count_before = (uint64_t)state->suspected.from.level,
                                .limit = facts->limit,
                                .span_ns = from ? now - from : 0,
                                .gap_ns = state->first_round_ns ? now - state->first_round_ns : 0};
    count(state, facts, false);
    sw_case_weigh_census(self, &state->census);
    sw_census_write(&state->census, self->number, &head);
    sw_vector_free(&state->census.rows);
    /* The report carries the severity, together with the evidence for it. */
    self->is_recorded = false;
    sw_case_classify(self, in_use ? SW_NOTICE_IN_USE : SW_NOTICE_NONE);
    state->excused = in_use;
    sw_case_report(self, flags);
}

static void conclude(struct sw_case *self, const struct sw_pile_facts *facts, uint16_t flags)
{
    struct sw_pile_case *state = self->state;
    if (sw_pile_went_on(&state->suspected, facts->now)) {
        bool was_problem = self->ongoing && !self->head.notice;
        survey(state, facts);
        report(self, facts, flags, !was_problem && sw_pile_is_in_use(state->use, &facts->terms));
    } else {
        sw_vector_free(&state->census.rows);
        sw_case_drop(self);
    }
}

static enum sw_pile_state assess(struct sw_case *self, const struct sw_pile_facts *facts)
{
    struct sw_pile *pile = &((struct sw_pile_case *)self->state)->pile;
    enum sw_pile_state verdict = sw_pile_judge(pile, &facts->terms, facts->now);
    bool full = verdict == SW_PILE_FULL;
    self->rising = full || verdict == SW_PILE_RISING;
    self->threshold = full ? facts->terms.ceiling : facts->terms.growth;
    self->value = self->rising ? facts->now.level - (full ? 0 : pile->rise.from.level) : 0;
    return verdict;
}

static void report_full(struct sw_case *self, const struct sw_pile_facts *facts, uint16_t flags)
{
    if (!self->capturing) {
        if (!sw_case_may_open(self) && !((struct sw_pile_case *)self->state)->excused)
            return;
        open_case(self, facts);
    }
    report(self, facts, flags, false);
}

/* A notice that turns out to be a problem is reported again, whatever the cooldown. */
static void review(struct sw_case *self, const struct sw_pile_facts *facts, enum sw_pile_state verdict)
{
    struct sw_pile_case *state = self->state;
    struct sw_pile_use before = state->use;
    if (facts->now.level < state->suspected.from.level + facts->terms.growth / 2 ||
        facts->now.time_ns < state->next_survey_ns)
        return;
    survey(state, facts);
    if (!sw_pile_turned_bad(before, state->use, &facts->terms, verdict))
        return;
    self->value = facts->now.level - state->suspected.from.level;
    state->first_round_ns = 0;
    sw_case_open(self, facts->counter, state->suspected.from.time_ns);
    report(self, facts, 0, false);
}

void sw_pile_rule_judge(struct sw_case *self, const struct sw_pile_facts *facts)
{
    struct sw_pile_case *state = self->state;
    enum sw_pile_state verdict = assess(self, facts);
    /* After a notice, it is for `review` to find a problem. */
    self->expected = state->excused ? SW_NOTICE_IN_USE : SW_NOTICE_NONE;
    if (!state->excused)
        sw_case_seek_new_pile(self, facts->count, facts->terms.growth, &state->next_search_ns);
    uint64_t gap_ns = (state->suspected.to.time_ns - state->suspected.from.time_ns) / GAP_PART;
    if (state->excused && !self->capturing && verdict != SW_PILE_FULL)
        review(self, facts, verdict);
    if (verdict == SW_PILE_FULL) {
        report_full(self, facts, 0);
    } else if (self->capturing) {
        if (facts->now.time_ns - state->first_round_ns >= gap_ns)
            conclude(self, facts, 0);
    } else if (verdict == SW_PILE_CALM) {
        sw_case_close(self, SW_PHASE_LEVELLED_OFF);
    } else if (verdict == SW_PILE_RISING && sw_case_may_open(self)) {
        open_case(self, facts);
        state->first_round_ns = facts->now.time_ns;
        count(state, facts, true);
        survey(state, facts);
    }
}

void sw_pile_rule_finish(struct sw_case *self, const struct sw_pile_facts *facts)
{
    if (assess(self, facts) == SW_PILE_FULL)
        report_full(self, facts, SW_INCIDENT_CUT_SHORT);
    else if (self->capturing)
        conclude(self, facts, SW_INCIDENT_CUT_SHORT);
}
