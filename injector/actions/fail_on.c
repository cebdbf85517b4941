#include "injector/actions/fail_on.h"

#include "injector/say.h"

bool sw_gate_is_sound(const struct sw_settings *settings)
{
    bool any_enabled = false;
    for (enum sw_incident_kind kind = 0; kind < SW_INCIDENT_COUNT; kind++) {
        if (!(settings->watch_fail_on >> kind & 1))
            continue;
        if (settings->kinds[kind].enabled)
            any_enabled = true;
        else
            sw_say("--fail-on names %s, which is not enabled and so cannot match", sw_incidents[kind].name);
    }
    return any_enabled || !settings->watch_fail_on;
}

int sw_gate_status(enum sw_verdict verdict)
{
    if (verdict == SW_VERDICT_PASS)
        return 0;
    return verdict == SW_VERDICT_FAIL ? SW_EXIT_INCIDENT : SW_EXIT_USAGE;
}
