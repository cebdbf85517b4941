#include "analyzers/diagnose/render/trigger.h"

/* The counters that the built-in rules watch. Any other is in a rule of the user's, who chose it by name. */
static const char *const subjects[SW_COUNTER_COUNT] = {
    [SW_COUNTER_CPU_NS] = "CPU use",
    [SW_COUNTER_RESIDENT_BYTES] = "resident memory",
    [SW_COUNTER_LIVE_BYTES] = "the live heap",
    [SW_COUNTER_ALLOC_CALLS] = "the rate of allocations",
    [SW_COUNTER_ALLOC_BYTES] = "the allocation rate",
    [SW_COUNTER_LOCK_WAIT_NS] = "waiting for locks, summed over the threads,",
    [SW_COUNTER_THREADS] = "the number of threads",
    [SW_COUNTER_DESCRIPTORS] = "the number of open descriptors",
    [SW_COUNTER_MAPPED_BYTES] = "the program's own mappings",
    [SW_COUNTER_CGROUP_BYTES] = "the cgroup's memory",
    [SW_COUNTER_UNJOINED_THREADS] = "the number of unjoined threads",
    [SW_COUNTER_ANONYMOUS_BYTES] = "private resident memory",
    [SW_COUNTER_PAUSE_NS] = "standing still",
    [SW_COUNTER_DATA_BYTES] = "writable address space",
    [SW_COUNTER_JVM_LIVE_BYTES] = "live Java objects",
};

/* Descriptors trip their rule by a gain, or by a level near the limit. Only the counters tell which. */
static bool is_below_level(const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    uint64_t level = 0;
    SW_EACH(tick, &diagnosis->recording->ticks)
        if (tick->time_ns <= head->tripped_ns)
            level = tick->values[head->counter];
    return head->value < (double)level;
}

char *sw_trigger_text(const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    if (head->counter >= SW_COUNTER_COUNT)
        return NULL;
    const struct sw_counter_info *counter = &sw_counters[head->counter];
    /* The thread rule adds the running and the unjoined, whichever of the two it records. */
    const char *subject =
        subjects[head->kind == SW_INCIDENT_THREAD ? SW_COUNTER_THREADS : head->counter] ?: counter->name;
    struct sw_words (*format)(double, enum sw_unit) =
        counter->type == SW_TOTAL ? sw_format_rate : sw_format_value;
    struct sw_words value = format(head->value, counter->unit);
    struct sw_words threshold = format(head->threshold, counter->unit);
    if (head->kind == SW_INCIDENT_LEAK && head->counter != SW_COUNTER_RESIDENT_BYTES &&
        head->counter != SW_COUNTER_CGROUP_BYTES)
        return sw_format(
            "memory, chiefly %s, had grown by about %s at %s; the rule's threshold is a gain of %s", subject,
            value.text, sw_diagnosis_time(diagnosis, head->captured_ns).text, threshold.text);
    if (head->kind == SW_INCIDENT_THREAD || (head->kind == SW_INCIDENT_FD && is_below_level(diagnosis)))
        return sw_format("%s had grown by %s; the rule's threshold is a gain of %s", subject, value.text,
                         threshold.text);
    const char *whole = head->counter == SW_COUNTER_CPU_NS                         ? " of a core"
                        : counter->type == SW_TOTAL && counter->unit == SW_UNIT_NS ? " of the time"
                                                                                   : "";
    return sw_format("%s was %s%s; the rule's threshold is %s", subject, value.text, whole, threshold.text);
}
