#include "agent/watch/cases/known_causes.h"

#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/watch/record/writer.h"

/* So many incidents of a kind may open within one cooldown, which bounds the cost of captures too. */
#define MAX_CAUSES 5

struct known {
    struct sw_cause cause;
    uint64_t key;            /* that made it new, or 0 */
    bool was_ongoing;        /* when it was set aside */
    struct sw_case incident; /* as it was when another took its place; only its number while it is current */
};

struct sw_known_causes {
    struct sw_cause seen;
    uint64_t opening_key, suspected_ns;
    struct known known[MAX_CAUSES];
};

#define EACH_KNOWN(each, self)                                                  \
    for (struct known * (each) = (self)->causes ? (self)->causes->known : NULL; \
         (each) && (each) < (self)->causes->known + MAX_CAUSES; (each)++)

static bool is_current(const struct sw_case *self, const struct known *known)
{
    return known->incident.number && known->incident.number == self->number;
}

static const struct sw_case *incident_of(const struct sw_case *self, const struct known *known)
{
    return is_current(self, known) ? self : &known->incident;
}

static bool is_cooling(const struct sw_case *incident)
{
    return incident->ongoing || sw_case_is_cooling(incident);
}

static struct known *current(const struct sw_case *self)
{
    EACH_KNOWN(known, self)
        if (is_current(self, known))
            return known;
    return NULL;
}

static struct known *spare(const struct sw_case *self)
{
    EACH_KNOWN(known, self)
        if (!is_cooling(incident_of(self, known)))
            return known;
    return NULL;
}

static void set_aside(struct sw_case *self)
{
    struct known *known = current(self);
    if (known) {
        known->incident = *self;
        known->incident.causes = NULL;
        known->was_ongoing = self->ongoing;
    }
    self->ongoing = self->is_recorded = false;
    self->told = 0;
    self->number = 0;
}

static void take_up(struct sw_case *self, const struct known *known)
{
    if (is_current(self, known))
        return;
    set_aside(self);
    self->number = known->incident.number;
    self->head = known->incident.head;
    self->told = known->incident.told;
    self->is_among_notices = known->incident.is_among_notices;
    self->ongoing = known->incident.ongoing;
    self->quiet_until_ns = known->incident.quiet_until_ns;
    self->is_recorded = true;
}

struct sw_cause *sw_case_evidence(struct sw_case *self)
{
    static struct sw_cause unheeded;
    if (!self->causes)
        self->causes = sw_allocate(sizeof *self->causes);
    return self->causes ? &self->causes->seen : &unheeded;
}

struct sw_cause *sw_case_clear_evidence(struct sw_case *self)
{
    return memset(sw_case_evidence(self), 0, sizeof(struct sw_cause));
}

static bool fits(const struct sw_case *self, const struct known *known)
{
    return !sw_cause_new_key(&self->causes->seen, &(const struct sw_cause *){&known->cause}, 1,
                             sw_cause_telling_share(self->value, self->threshold), 0);
}

/* A site that joins a leak is blamed only if it grew in every interval, so its incident waits until then. */
static uint64_t once_in_every_snapshot(struct sw_case *self, uint64_t key)
{
    uint64_t *since_ns = &self->causes->suspected_ns, now = sw_now();
    *since_ns = key && self->ongoing ? *since_ns ?: now : 0;
    uint64_t span_ns = sw_agent.settings.leak_gap * (sw_agent.settings.leak_snapshots - 1);
    return *since_ns && now - *since_ns < span_ns ? 0 : key;
}

uint64_t sw_case_new_key(struct sw_case *self, double value, uint64_t preferred)
{
    const struct sw_cause *cooling[MAX_CAUSES];
    size_t count = 0;
    EACH_KNOWN(known, self) {
        if (!is_cooling(incident_of(self, known)))
            continue;
        /* An incident without evidence could have had any cause. */
        if (!known->cause.samples)
            return 0;
        cooling[count++] = &known->cause;
    }
    if (!self->causes || !self->causes->seen.samples)
        return 0;
    uint64_t key = sw_cause_new_key(&self->causes->seen, cooling, count,
                                    sw_cause_telling_share(value, self->threshold), preferred);
    return self->head.kind == SW_INCIDENT_LEAK ? once_in_every_snapshot(self, key) : key;
}

static bool is_gone(const struct sw_case *self, const struct known *known)
{
    return self->causes->seen.samples && sw_cause_is_gone(&known->cause, known->key, &self->causes->seen);
}

/* The rules of these kinds judge all growth together, so what they say of its end holds for every cause. */
static bool is_growth(const struct sw_case *self)
{
    return self->head.kind == SW_INCIDENT_LEAK || self->head.kind == SW_INCIDENT_FD ||
           self->head.kind == SW_INCIDENT_THREAD;
}

static void end_those_gone(struct sw_case *self)
{
    EACH_KNOWN(known, self)
        if (!is_growth(self) && !is_current(self, known) && is_gone(self, known))
            sw_case_close(&known->incident, SW_PHASE_ENDED);
}

static const struct known *other_ongoing(const struct sw_case *self)
{
    EACH_KNOWN(known, self)
        if (!is_current(self, known) && known->incident.ongoing)
            return known;
    return NULL;
}

void sw_case_review_causes(struct sw_case *self)
{
    end_those_gone(self);
    const struct known *known = current(self), *other = other_ongoing(self);
    if (known && other && is_gone(self, known)) {
        take_up(self, other);
        end_those_gone(self);
    }
}

void sw_case_weigh_key(struct sw_case *self, uint64_t key)
{
    struct sw_cause *cause = sw_case_clear_evidence(self);
    sw_cause_add_sample(cause, 1);
    sw_cause_add_key(cause, key);
}

bool sw_case_may_open_for_evidence(struct sw_case *self, enum sw_notice expected)
{
    self->expected = expected;
    self->new_key = sw_case_is_cooling(self) ? sw_case_new_key(self, self->value, 0) : 0;
    bool may = sw_case_may_open(self);
    if (!may)
        self->new_key = 0;
    return may;
}

void sw_case_resume_known_cause(struct sw_case *self)
{
    if (!sw_case_is_cooling(self))
        return;
    self->new_key = sw_case_new_key(self, self->value, 0);
    if (self->new_key && sw_known_causes_admit(self))
        return;
    self->new_key = 0;
    const struct known *latest = current(self);
    if (latest && !fits(self, latest))
        EACH_KNOWN(known, self)
            if (is_cooling(incident_of(self, known)) && fits(self, known))
                take_up(self, known);
    self->ongoing = true;
}

bool sw_known_causes_admit(const struct sw_case *self)
{
    bool follows_notice = self->head.notice && !self->ongoing;
    if (!self->causes || self->expected || !(self->new_key || follows_notice))
        return false;
    if (!spare(self))
        sw_note(SW_NOTE_FEATURE_OFF,
                "the %s rule found more than %d causes within one cooldown, and did not report the others",
                self->name, MAX_CAUSES);
    return spare(self);
}

void sw_known_causes_open(struct sw_case *self)
{
    if (!self->causes)
        return;
    uint64_t key = sw_case_is_cooling(self) ? self->new_key : 0;
    self->new_key = 0;
    if (self->ongoing && !key)
        return;
    self->causes->opening_key = key;
    self->causes->suspected_ns = 0;
    if (!self->ongoing)
        EACH_KNOWN(known, self)
            known->was_ongoing = known->incident.ongoing;
    set_aside(self);
    end_those_gone(self);
}

/* The evidence of an incident that opened beside another shows both causes. */
static uint32_t write_new_function(const struct sw_case *self, const struct known *known)
{
    bool has_functions = is_growth(self) || self->head.kind == SW_INCIDENT_ALLOC;
    if (!has_functions || !known || !known->key)
        return 0;
    return sw_write_stack(&(uint64_t){sw_write_object(known->key)}, 1, 0);
}

void sw_known_causes_report(struct sw_case *self)
{
    struct known *known = current(self);
    if (!known && (known = spare(self))) {
        known->key = self->causes->opening_key;
        known->was_ongoing = false;
        known->incident = (struct sw_case){.number = self->number};
    }
    if (known && (!self->ongoing || (self->causes->seen.samples && !self->causes->suspected_ns)))
        known->cause = self->causes->seen;
    self->head.new_function = write_new_function(self, known);
    if (self->causes)
        sw_case_clear_evidence(self);
}

void sw_known_causes_drop(struct sw_case *self)
{
    const struct known *other = self->ongoing ? NULL : other_ongoing(self);
    if (other)
        take_up(self, other);
}

void sw_known_causes_classify(struct sw_case *self, enum sw_notice notice)
{
    EACH_KNOWN(known, self)
        if (notice && is_growth(self) && known->was_ongoing && !is_current(self, known))
            sw_case_classify(&known->incident, notice);
}

void sw_known_causes_close(struct sw_case *self, enum sw_incident_phase phase)
{
    EACH_KNOWN(known, self)
        if (!is_current(self, known)) {
            /* What explains the end of a process's growth explains it for every cause. */
            if (known->incident.ongoing && self->head.kind == SW_INCIDENT_LEAK)
                sw_case_classify(&known->incident, self->head.notice);
            sw_case_close(&known->incident, phase);
        }
}
