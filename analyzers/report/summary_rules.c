/* Rules whose counter no process of the run had. */
#include <stdlib.h>
#include <string.h>

#include "agent/settings/nearest.h"
#include "analyzers/report/run.h"

bool sw_run_take_rules(struct sw_reporter *reporter, const struct sw_recording *recording)
{
    bool changed = false;
    SW_EACH(rule, &recording->rules) {
        if (!reporter->awaited_counters)
            reporter->awaited_counters = json_object();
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
static char *suggestion_for(const char *counter)
{
    struct sw_nearest nearest = {.typed = counter};
    for (enum sw_counter known = 0; known < SW_COUNTER_COUNT; known++)
        sw_nearest_offer(&nearest, sw_counters[known].name);
    bool near = 3 * nearest.distance <= strlen(counter) + strlen(nearest.best.text);
    return near ? sw_format("; did you mean %s?", nearest.best.text) : sw_copy_text("");
}

void sw_run_add_rule_notes(const struct sw_reporter *reporter, json_t *notes)
{
    json_t *awaited = reporter->awaited_counters;
    for (void *at = json_object_iter(awaited); at; at = json_object_iter_next(awaited, at)) {
        const char *counter = json_string_value(json_object_iter_value(at));
        if (!counter)
            continue;
        char *suggestion = suggestion_for(counter);
        char *text = sw_format("rule %s was not applied, because no counter named %s appeared%s",
                               json_object_iter_key(at), counter, suggestion);
        json_array_append_new(
            notes, json_pack("{ss so sn}", "kind", "bad-setting", "text", sw_json_text(text), "pid"));
        free(text);
        free(suggestion);
    }
}
