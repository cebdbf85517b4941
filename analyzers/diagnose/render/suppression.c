#include "analyzers/diagnose/suppression.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/diagnose/render/diagnose.h"

/* Growth adds up, so even this share of it would trip the rule in time. */
#define GROWTH_THAT_MATTERS 0.1

static bool trigger_is(const struct sw_incident_head *head, enum sw_counter_type type)
{
    return head->counter < SW_COUNTER_COUNT && sw_counters[head->counter].type == type;
}

/* The part of the problem whose stacks match none of `patterns`; 1 if it has no stacks. */
static double share_unsuppressed(struct sw_symbols *symbols, const struct sw_recording *recording,
                                 const struct sw_incident *incident, const char *patterns)
{
    struct sw_diagnosis whole = sw_diagnose(symbols, recording, incident, NULL, NULL);
    double left = 0;
    double all = 0;
    SW_EACH(stack, &whole.profile.stacks) {
        all += stack->value;
        left += sw_trace_matches(stack->trace, patterns) ? 0 : stack->value;
    }
    sw_diagnosis_free(&whole);
    return all > 0 ? left / all : 1;
}

static bool matters(const struct sw_incident_head *head, double share_left)
{
    if (share_left == 0 || share_left == 1)
        return share_left == 1;
    /* Suppressed stacks cannot explain a value that is below its threshold. */
    if (head->value * share_left >= head->threshold ||
        (head->kind == SW_INCIDENT_RULE && head->value < head->threshold))
        return true;
    if (head->kind == SW_INCIDENT_RULE)
        return head->counter == SW_COUNTER_NONE;
    return trigger_is(head, SW_GAUGE) ? share_left >= GROWTH_THAT_MATTERS : !trigger_is(head, SW_TOTAL);
}

bool sw_find_unsuppressed(struct sw_symbols *symbols, const struct sw_recording *recording,
                          const struct sw_incident *incident, const char *patterns,
                          struct sw_incident *capture)
{
    *capture = *incident;
    if (!patterns[strspn(patterns, SW_PATTERN_SEPARATORS)])
        return true;
    for (size_t earlier = incident->earlier.count;
         !matters(&capture->head, share_unsuppressed(symbols, recording, capture, patterns));) {
        if (earlier-- == 0)
            return false;
        /* The unsuppressed problem of the earlier capture had ended by the later one. */
        capture->changed_ns = capture->head.captured_ns;
        capture->head = incident->earlier.items[earlier].head;
        capture->evidence = incident->earlier.items[earlier].evidence;
        bool was_growth = trigger_is(&capture->head, SW_GAUGE) && capture->head.kind != SW_INCIDENT_RULE;
        capture->phase = was_growth ? SW_PHASE_LEVELLED_OFF : SW_PHASE_ENDED;
        capture->captures--;
    }
    return true;
}
