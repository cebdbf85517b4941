/* A threshold of the user's that was crossed, and what was captured then. */
#include <stdlib.h>

#include "analyzers/diagnose/requests.h"
#include "analyzers/diagnose/sections.h"

static struct sw_words amount(const struct sw_rule_head *rule, double value)
{
    return sw_format_measure(value, rule->unit <= SW_UNIT_NS ? rule->unit : SW_UNIT_COUNT,
                             rule->flags & SW_RULE_PER_SECOND);
}

static const char *direction(const struct sw_rule_head *rule)
{
    return rule->flags & SW_RULE_BELOW ? "below" : "above";
}

static void add_trigger(struct sw_diagnosis *diagnosis, const struct sw_rule_head *rule, const char *counter)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    json_t *trigger = sw_json_object_at(diagnosis->details, "trigger");
    sw_json_set_text(trigger, "counter", counter);
    sw_json_set_number(trigger, "value", head->value);
    sw_json_set_number(trigger, "threshold", head->threshold);
    sw_json_set_text(trigger, "direction", direction(rule));
    sw_json_set_text(trigger, "unit", sw_unit_name(rule->unit));
    json_object_set_new(trigger, "per_second", json_boolean(rule->flags & SW_RULE_PER_SECOND));
    sw_json_set_number(trigger, "for_seconds", (double)rule->for_ns / 1e9);
}

/* The CPU is sampled all the time, so the interval that tripped the rule is on record too. */
static uint64_t start_of_samples(const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    const struct sw_evidence *evidence = sw_diagnosis_evidence(diagnosis, SW_RECORD_REQUEST);
    uint64_t interval_ns = diagnosis->recording->process.head.interval_ns;
    bool is_cpu = evidence && ((const struct sw_request_head *)evidence->head)->event == SW_EVENT_CPU;
    return is_cpu && head->tripped_ns > interval_ns ? head->tripped_ns - interval_ns : head->tripped_ns;
}

static void diagnose_evidence(struct sw_diagnosis *diagnosis)
{
    if (sw_diagnosis_evidence(diagnosis, SW_RECORD_PILE)) {
        (diagnosis->incident->head.counter == SW_COUNTER_DESCRIPTORS ? sw_diagnose_fd
                                                                     : sw_diagnose_thread)(diagnosis);
        return;
    }
    sw_diagnose_capture(diagnosis, start_of_samples(diagnosis));
    if (diagnosis->blame.function || diagnosis->profile.total <= 0)
        return;
    /* A dump of the threads blames nobody by itself. */
    sw_choose_blame(diagnosis);
    if (!diagnosis->blame.function)
        return;
    SW_AUTO_FREE char *dump = diagnosis->summary;
    diagnosis->summary =
        sw_format("%s, and %s of them in %s", dump, sw_format_percent(diagnosis->blame.share).text,
                  sw_blamed_place(diagnosis, NULL));
}

/* Whether the evidence is only of the time after the value had gone back. */
static bool came_too_late(const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    return head->flags & SW_INCIDENT_PASSED && start_of_samples(diagnosis) == head->tripped_ns;
}

void sw_diagnose_rule(struct sw_diagnosis *diagnosis)
{
    const struct sw_incident *incident = diagnosis->incident;
    const struct sw_evidence *evidence = sw_incident_evidence(incident, SW_RECORD_RULE_TRIPPED, NULL);
    const struct sw_rule_head *rule = evidence ? evidence->head : &(struct sw_rule_head){0};
    SW_AUTO_FREE char *counter = sw_format("%.*s", (int)sizeof rule->counter, rule->counter);
    sw_json_set_text(diagnosis->details, "rule", *incident->rule ? incident->rule : NULL);
    if (evidence)
        add_trigger(diagnosis, rule, counter);
    diagnose_evidence(diagnosis);
    diagnosis->title = "RULE";
    if (evidence) {
        SW_AUTO_FREE char *finding = diagnosis->summary;
        diagnosis->summary = sw_format(
            "%s tripped: %s was %s%s, %s %s; %s%s", incident->rule, counter,
            rule->flags & SW_RULE_ESTIMATE ? "about " : "", amount(rule, incident->head.value).text,
            direction(rule), amount(rule, incident->head.threshold).text,
            came_too_late(diagnosis) ? "that ended as the capture began, so the cause may not be in it: "
                                     : "",
            finding);
    }
}
