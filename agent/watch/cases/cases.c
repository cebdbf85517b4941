#include "agent/watch/cases/cases.h"

#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/settings/named_rules.h"
#include "agent/watch/cases/known_causes.h"
#include "agent/watch/cases/notifications.h"
#include "agent/watch/cases/rate_causes.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/record/writer.h"

static const struct sw_rule *const *rules;
/* The kind `rule` has no case of its own. */
#define MAX_CASES (SW_INCIDENT_COUNT - 1 + SW_MAX_NAMED_RULES)
_Static_assert(MAX_CASES <= SW_RING_MAX_RULES, "the ring has a place for each rule");

static struct sw_case cases[MAX_CASES];
static unsigned case_count;
static uint32_t last_number;
static bool wrote_incident;

#define EACH_CASE(self) for (struct sw_case * (self) = cases; (self) < cases + case_count; (self)++)

static const struct sw_rule *rule_of(const struct sw_case *self)
{
    return rules[self->head.kind];
}

static void add_case(unsigned kind, const char *name, const struct sw_named_rule *named)
{
    struct sw_case *self = &cases[case_count++];
    *self = (struct sw_case){.settings = named ? &named->common : &sw_agent.settings.kinds[kind],
                             .named = named,
                             .name = name,
                             .head.kind = (uint16_t)kind};
    if (self->settings->enabled && !(self->state = sw_allocate(rule_of(self)->state_size)))
        sw_note(SW_NOTE_FEATURE_OFF, "the %s rule is off, for lack of memory", name);
    if (self->state && rule_of(self)->begin)
        rule_of(self)->begin(self);
}

void sw_cases_begin(const struct sw_rule *const by_kind[SW_INCIDENT_COUNT])
{
    rules = by_kind;
    last_number = case_count = 0;
    wrote_incident = false;
    sw_rate_causes_begin();
    for (unsigned kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        if (kind != SW_INCIDENT_RULE)
            add_case(kind, sw_incidents[kind].name, NULL);
    for (int slot = 0; slot < sw_named_rule_count(); slot++)
        add_case(SW_INCIDENT_RULE, sw_named_rule_name(&sw_agent.settings, slot),
                 &sw_agent.settings.rules[slot]);
}

bool sw_case_is_cooling(const struct sw_case *self)
{
    return sw_now() < self->quiet_until_ns;
}

bool sw_case_may_open(const struct sw_case *self)
{
    return !self->capturing && (!sw_case_is_cooling(self) || sw_known_causes_admit(self));
}

void sw_case_open(struct sw_case *self, unsigned counter, uint64_t began_ns)
{
    sw_known_causes_open(self);
    if (!self->ongoing) {
        self->number = ++last_number;
        self->head.began_ns = began_ns;
        self->head.notice = SW_NOTICE_NONE;
        self->is_recorded = false;
    }
    self->head.counter = (uint16_t)counter;
    self->head.value = self->value;
    self->head.threshold = self->threshold;
    self->head.tripped_ns = sw_now();
    self->capturing = true;
    sw_rate_causes_open(self);
    sw_notify_callbacks(self, SELFWATCH_TRIPPED);
}

static void write_phase(struct sw_case *self, enum sw_incident_phase phase)
{
    self->head.phase = (uint16_t)phase;
    sw_write_record(SW_RECORD_INCIDENT, self->number, &self->head, NULL, 0);
    wrote_incident = true;
    static const enum selfwatch_phase told[] = {[SW_PHASE_CAPTURED] = SELFWATCH_CONFIRMED,
                                                [SW_PHASE_ENDED] = SELFWATCH_ENDED,
                                                [SW_PHASE_LEVELLED_OFF] = SELFWATCH_LEVELLED_OFF};
    sw_notify_callbacks(self, told[phase]);
}

static void count_severity(struct sw_case *self, bool is_new)
{
    if (is_new) {
        self->is_among_notices = self->head.notice != SW_NOTICE_NONE;
        self->notices += self->is_among_notices;
    } else if (self->is_among_notices && self->head.notice == SW_NOTICE_NONE) {
        self->is_among_notices = false;
        self->notices--;
    }
}

void sw_case_report(struct sw_case *self, uint16_t flags)
{
    sw_messages_collect();
    sw_rate_causes_report(self);
    sw_known_causes_report(self);
    self->head.flags = flags;
    self->head.captured_ns = sw_now();
    write_phase(self, SW_PHASE_CAPTURED);
    self->quiet_until_ns = self->head.captured_ns + self->settings->cooldown;
    self->reported += !self->ongoing;
    count_severity(self, !self->ongoing);
    self->ongoing = self->is_recorded = true;
    sw_case_drop(self);
}

void sw_case_classify(struct sw_case *self, enum sw_notice notice)
{
    if (self->is_recorded)
        sw_known_causes_classify(self, notice);
    if (self->head.notice == notice)
        return;
    self->head.notice = notice;
    if (!self->is_recorded)
        return;
    struct sw_incident_head head = self->head;
    head.phase = SW_PHASE_RECLASSIFIED;
    sw_write_record(SW_RECORD_INCIDENT, self->number, &head, NULL, 0);
    wrote_incident = true;
    count_severity(self, false);
    if (notice == SW_NOTICE_NONE)
        sw_notify_of_promotion(self);
}

void sw_case_drop(struct sw_case *self)
{
    sw_notify_callbacks(self, SELFWATCH_DROPPED);
    self->capturing = false;
    self->due_ns = 0;
    sw_known_causes_drop(self);
}

void sw_case_close(struct sw_case *self, enum sw_incident_phase phase)
{
    sw_known_causes_close(self, phase);
    if (self->ongoing)
        write_phase(self, phase);
    self->ongoing = false;
}

void sw_cases_judge(const struct sw_watcher_tick *tick)
{
    EACH_CASE(self)
        if (self->state && rule_of(self)->judge)
            rule_of(self)->judge(self, tick->before, tick->reading);
}

void sw_cases_look(const struct sw_watcher_tick *tick)
{
    EACH_CASE(self) {
        sw_rate_causes_look(self, tick->now);
        if (self->state && rule_of(self)->look)
            rule_of(self)->look(self, tick->now);
    }
}

void sw_cases_finish(const struct sw_watcher_tick *tick)
{
    EACH_CASE(self)
        if (self->state && rule_of(self)->finish)
            rule_of(self)->finish(self, tick->reading);
}

uint64_t sw_cases_run_due(const struct sw_watcher_tick *tick)
{
    uint64_t next = UINT64_MAX;
    EACH_CASE(self) {
        if (self->due_ns && self->due_ns <= tick->now) {
            self->due_ns = 0;
            rule_of(self)->due(self, tick->reading);
        }
        if (self->due_ns)
            next = SW_MIN(next, self->due_ns);
    }
    return next;
}

bool sw_cases_wrote_incident(void)
{
    bool had = wrote_incident;
    wrote_incident = false;
    return had;
}

static enum sw_rule_state state_of(const struct sw_case *self)
{
    if (!self->state)
        return SW_RULE_STATE_OFF;
    if (self->capturing)
        return SW_RULE_STATE_CAPTURING;
    if (self->ongoing)
        return SW_RULE_STATE_ONGOING;
    if (self->state_elsewhere)
        return self->state_elsewhere;
    if (sw_case_is_cooling(self))
        return SW_RULE_STATE_COOLDOWN;
    return self->rising ? SW_RULE_STATE_RISING : SW_RULE_STATE_CALM;
}

uint32_t sw_cases_describe(struct sw_ring_rule out[SW_RING_MAX_RULES])
{
    EACH_CASE(self) {
        bool is_own_state =
            (self->ongoing || self->capturing) && self->state_elsewhere != SW_RULE_STATE_ONGOING;
        *out = (struct sw_ring_rule){
            .kind = self->head.kind,
            .state = (uint16_t)state_of(self),
            .unit = (uint8_t)rule_of(self)->unit,
            .per_second = rule_of(self)->per_second,
            .name_slot = self->named ? (uint8_t)(self->named - sw_agent.settings.rules) : 0,
            .incidents = self->reported,
            .notice = (uint8_t)(is_own_state ? self->head.notice : SW_NOTICE_NONE),
            .notices = self->notices & SW_RING_MAX_NOTICES,
            .value = self->value,
            .threshold = self->threshold,
        };
        if (self->state && rule_of(self)->describe)
            rule_of(self)->describe(self, out);
        out++;
    }
    return case_count;
}
