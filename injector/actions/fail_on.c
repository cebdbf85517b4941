#include "injector/actions/fail_on.h"

#include "agent/settings/named_rules.h"
#include "injector/say.h"

static bool is_enabled(const struct sw_settings *settings, enum sw_incident_kind kind)
{
    if (kind != SW_INCIDENT_RULE)
        return settings->kinds[kind].enabled;
    for (int slot = 0; slot < sw_named_rule_count(); slot++)
        if (settings->rules[slot].common.enabled)
            return true;
    return false;
}

bool sw_gate_is_sound(const struct sw_settings *settings, struct sw_error *error)
{
    bool any_enabled = false, names_all = settings->watch_fail_on == (1ULL << SW_INCIDENT_COUNT) - 1;
    for (enum sw_incident_kind kind = 0; kind < SW_INCIDENT_COUNT; kind++) {
        if (!(settings->watch_fail_on >> kind & 1))
            continue;
        if (is_enabled(settings, kind))
            any_enabled = true;
        else if (!names_all)
            sw_say("--fail-on names %s, which is not enabled and so cannot match", sw_incidents[kind].name);
    }
    return any_enabled || !settings->watch_fail_on ||
           sw_fail(error, "--fail-on would pass every run, since none of its kinds is enabled");
}

int sw_gate_status(enum sw_verdict verdict)
{
    if (verdict == SW_VERDICT_PASS)
        return 0;
    return verdict == SW_VERDICT_FAIL ? SW_EXIT_INCIDENT : SW_EXIT_USAGE;
}
