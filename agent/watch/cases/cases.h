/* What is the same for every kind of incident: numbering, the cooldown, the INCIDENT records and the state
 * shown in the ring. A kind adds a row to agent/abi/incidents.h and a file under rules/ that defines
 * sw_rule_NAME. Context: watcher. */
#pragma once
#include "agent/abi/incidents.h"
#include "agent/abi/notices.h"
#include "agent/abi/records.h"
#include "agent/abi/ring.h"
#include "agent/core/state/agent.h"
#include "agent/watch/totals/counters.h"

/* The current problem of one kind, or of one [rule NAME]. */
struct sw_case {
    const struct sw_kind_settings *settings;
    const struct sw_named_rule *named; /* or NULL */
    const char *name;                  /* of the named rule, or else of the kind */
    struct sw_incident_head head;
    uint32_t number;  /* to tag evidence with */
    bool capturing;   /* from sw_case_open until sw_case_report or sw_case_drop */
    bool ongoing;     /* from sw_case_report until sw_case_close */
    bool is_recorded; /* the incident `number` has been reported, and may since have ended */
    uint64_t quiet_until_ns;
    uint32_t reported, notices;     /* incidents; and those of them that have never been a problem */
    bool is_among_notices;          /* the incident `number` is */
    uint8_t told;                   /* the phase that callbacks were last told, while the problem lasts */
    struct sw_known_causes *causes; /* NULL unless the rule tells causes apart; see known_causes.h */
    uint64_t new_key;               /* of a cause that is not cooling down, or 0 */
    /* The rule sets the members below. */
    enum sw_notice expected; /* what an incident that opened now would be; a notice waits out the cooldown */
    uint64_t due_ns;         /* when to call its `due`; 0 for never */
    double value, threshold; /* for `selfwatch status` */
    bool rising;
    enum sw_rule_state state_elsewhere; /* of the kind's cases that are kept outside the table, or OFF */
    const char *subject, *counter_name; /* for the program's callbacks; may be NULL */
    void *state;                        /* zeroed at first, of the rule's `state_size` */
};

/* Any of the functions may be NULL. */
struct sw_rule {
    size_t state_size;
    enum sw_unit unit;
    bool per_second;
    void (*begin)(struct sw_case *self);
    /* Once an interval. */
    void (*judge)(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now);
    /* Several times a second, after sw_threads_look. */
    void (*look)(struct sw_case *self, uint64_t now);
    void (*due)(struct sw_case *self, const struct sw_reading *latest);
    /* The program is ending. */
    void (*finish)(struct sw_case *self, const struct sw_reading *last);
    /* Amends what the ring is to show. */
    void (*describe)(const struct sw_case *self, struct sw_ring_rule *out);
};

#define SW_DECLARE_RULE(id, name, ...) extern const struct sw_rule sw_rule_##name;
SW_INCIDENTS(SW_DECLARE_RULE)

bool sw_case_is_cooling(const struct sw_case *self);

/* Whether a capture may begin: none is under way, and the cooldown is over or does not apply. It does not
 * apply to a problem that has a new cause, or that follows a notice. */
bool sw_case_may_open(const struct sw_case *self);

/* Begins a capture, with the case's value and threshold as its trigger. It updates the incident that is
 * ongoing, or else is a new one that began at `began_ns`. */
void sw_case_open(struct sw_case *self, unsigned counter, uint64_t began_ns);

/* The evidence is written, and a report is due. */
void sw_case_report(struct sw_case *self, uint16_t flags);

/* Says why the incident is expected, or with SW_NOTICE_NONE that it is a problem, as each new one is. Call it
 * after sw_case_open, and whenever the facts change: before sw_case_close, or at any time until the next
 * incident opens. A change to a reported incident is recorded at once. */
void sw_case_classify(struct sw_case *self, enum sw_notice notice);

/* Ends the capture without an incident. */
void sw_case_drop(struct sw_case *self);

/* The problem is over. Does nothing unless one is ongoing. */
void sw_case_close(struct sw_case *self, enum sw_incident_phase phase);

/* The functions below are for the watcher's loop. */

void sw_cases_begin(const struct sw_rule *const by_kind[SW_INCIDENT_COUNT]);
void sw_cases_judge(const struct sw_watcher_tick *tick);
void sw_cases_look(const struct sw_watcher_tick *tick);
void sw_cases_finish(const struct sw_watcher_tick *tick);

/* Calls the rules that are due, and returns when the next one is. */
uint64_t sw_cases_run_due(const struct sw_watcher_tick *tick);

/* Whether an incident has been written since this was last asked. */
bool sw_cases_wrote_incident(void);

uint32_t sw_cases_describe(struct sw_ring_rule out[SW_RING_MAX_RULES]);
