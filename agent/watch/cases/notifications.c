#include "agent/watch/cases/notifications.h"

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/program/callbacks.h"

static bool is_worth_telling(const struct sw_case *self, enum selfwatch_phase phase)
{
    if (phase == SELFWATCH_TRIPPED)
        return !self->told;
    return phase != SELFWATCH_DROPPED || self->told == SELFWATCH_TRIPPED;
}

static const char *counter_name(const struct sw_case *self)
{
    return self->head.counter < SW_COUNTER_COUNT ? sw_counters[self->head.counter].name : self->counter_name;
}

static void tell(struct sw_case *self, enum selfwatch_phase phase)
{
    if (!is_worth_telling(self, phase))
        return;
    if (phase == SELFWATCH_CONFIRMED && self->told > SELFWATCH_TRIPPED)
        phase = SELFWATCH_UPDATED;
    bool active = phase == SELFWATCH_TRIPPED || phase == SELFWATCH_CONFIRMED || phase == SELFWATCH_UPDATED;
    self->told = active ? (uint8_t)phase : 0;
    if (!sw_callbacks_exist())
        return;
    const struct sw_notice_info *notice = sw_notice_info(self->head.notice);
    struct sw_notification notification = {.incident = {.size = sizeof notification.incident,
                                                        .phase = (int)phase,
                                                        .active = active,
                                                        .id = self->number,
                                                        .kind = sw_incidents[self->head.kind].name,
                                                        .value = self->head.value,
                                                        .threshold = self->head.threshold,
                                                        .began_ns = self->head.began_ns,
                                                        .time_ns = sw_now(),
                                                        .severity = sw_severity_name(self->head.notice),
                                                        .notice = notice ? notice->name : ""}};
    sw_copy_printable(notification.name, sizeof notification.name, self->subject);
    sw_copy_printable(notification.counter, sizeof notification.counter, counter_name(self));
    sw_callbacks_post(&notification);
    if (sw_callbacks_lost())
        sw_note(
            SW_NOTE_FEATURE_OFF,
            "a callback was too slow to hear of every incident; the counter lost_callbacks says how often");
}

/* Callbacks that heed only problems hear nothing until an incident is known to be one, and then all of it. */
void sw_notify_callbacks(struct sw_case *self, enum selfwatch_phase phase)
{
    bool may_be_notice = self->head.kind != SW_INCIDENT_RULE;
    if (self->settings->min_severity == SW_SEVERITY_PROBLEM && may_be_notice && !self->told) {
        if (phase != SELFWATCH_CONFIRMED || self->head.notice)
            return;
        tell(self, SELFWATCH_TRIPPED);
    }
    tell(self, phase);
}

void sw_notify_of_promotion(struct sw_case *self)
{
    if (self->ongoing) {
        sw_notify_callbacks(self, SELFWATCH_CONFIRMED);
    } else if (self->settings->min_severity == SW_SEVERITY_PROBLEM) {
        sw_notify_callbacks(self, SELFWATCH_CONFIRMED);
        tell(self, self->head.phase == SW_PHASE_LEVELLED_OFF ? SELFWATCH_LEVELLED_OFF : SELFWATCH_ENDED);
    }
}
