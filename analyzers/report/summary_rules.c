/* Rules whose counter no process of the run had. */
#include <stdlib.h>
#include <string.h>

#include "agent/settings/nearest.h"
#include "analyzers/base/memory.h"
#include "analyzers/report/state.h"

#define MAX_NAMES 4096

/* Keeps every name by which a rule could have meant one of them. */
static void take_meter_names(struct sw_reporter *reporter, const struct sw_recording *recording)
{
    static const char *const parts[] = {"", ".mean", ".worst", ".count", ".p50", ".p90", ".p99"};
    if (!reporter->meter_names)
        reporter->meter_names = json_object();
    SW_EACH(meter, &recording->meters.list) {
        if (json_object_get(reporter->meter_names, meter->name) ||
            json_object_size(reporter->meter_names) > MAX_NAMES)
            continue;
        for (size_t i = 0; i < (meter->type == SW_METER_SPAN ? SW_COUNT_OF(parts) : 1); i++) {
            SW_AUTO_FREE char *name = sw_format("%s%s", meter->name, parts[i]);
            json_object_set_new(reporter->meter_names, name, json_true());
        }
    }
}

bool sw_run_take_rules(struct sw_reporter *reporter, const struct sw_recording *recording)
{
    bool changed = false;
    if (recording->rules.count)
        take_meter_names(reporter, recording);
    SW_EACH(rule, &recording->rules) {
        if (!reporter->awaited_counters)
            reporter->awaited_counters = json_object();
        reporter->has_unsuited_rule |= (rule->flags & SW_RULE_UNSUITED) != 0;
        const json_t *known = json_object_get(reporter->awaited_counters, rule->name);
        bool unseen = rule->flags & SW_RULE_UNSEEN;
        if (known && (unseen || json_is_null(known)))
            continue;
        json_object_set_new(reporter->awaited_counters, rule->name,
                            unseen ? sw_json_text(rule->counter) : json_null());
        changed = true;
    }
    return changed;
}

/* Free the result. */
static char *suggestion_for(const char *counter, json_t *meter_names)
{
    struct sw_nearest nearest = {.typed = counter};
    for (enum sw_counter known = 0; known < SW_COUNTER_COUNT; known++)
        sw_nearest_offer(&nearest, sw_counters[known].name);
    for (void *at = json_object_iter(meter_names); at; at = json_object_iter_next(meter_names, at))
        sw_nearest_offer(&nearest, json_object_iter_key(at));
    bool near = strcmp(counter, nearest.best.text) != 0 &&
                3 * nearest.distance <= strlen(counter) + strlen(nearest.best.text);
    return near ? sw_format("; did you mean %s?", nearest.best.text) : sw_copy_text("");
}

void sw_run_add_rule_notes(const struct sw_reporter *reporter, sw_run_notes *notes)
{
    json_t *awaited = reporter->awaited_counters;
    for (void *at = json_object_iter(awaited); at; at = json_object_iter_next(awaited, at)) {
        const char *counter = json_string_value(json_object_iter_value(at));
        if (!counter)
            continue;
        SW_AUTO_FREE char *suggestion = suggestion_for(counter, reporter->meter_names);
        SW_AUTO_FREE char *text = sw_format("rule %s was not applied, because no counter named %s appeared%s",
                                            json_object_iter_key(at), counter, suggestion);
        *SW_PUSH(notes) =
            (struct sw_run_note){.kind = SW_NOTE_BAD_SETTING, .text = sw_text_safe(text, SW_TEXT_PLAIN)};
    }
}
