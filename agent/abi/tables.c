#include "agent/abi/counters.h"
#include "agent/abi/events.h"
#include "agent/abi/incidents.h"
#include "agent/abi/records.h"

#define COUNTER(id, name, type, unit, estimate, help) {#name, SW_##type, SW_UNIT_##unit, estimate, help},
const struct sw_counter_info sw_counters[SW_COUNTER_COUNT] = {SW_COUNTERS(COUNTER)};

const char *sw_unit_name(enum sw_unit unit)
{
    if (unit == SW_UNIT_BYTES)
        return "bytes";
    return unit == SW_UNIT_NS ? "nanoseconds" : "count";
}

#define EVENT(id, name, unit, help) {#name, SW_UNIT_##unit, help},
const struct sw_event_info sw_events[SW_EVENT_COUNT] = {SW_EVENTS(EVENT)};

bool sw_event_name_is_safe(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (name[i] <= ' ' || name[i] > '~' || name[i] == '/')
            return false;
    return length && length < SW_EVENT_NAME_SIZE && name[0] != '.' && name[0] != ':';
}

#define INCIDENT(id, name, help) {#name, help},
const struct sw_incident_info sw_incidents[SW_INCIDENT_COUNT] = {SW_INCIDENTS(INCIDENT)};

bool sw_rule_name_is_valid(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        char letter = name[i];
        bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                     (letter >= '0' && letter <= '9');
        if (!plain && (!i || (letter != '_' && letter != '-' && letter != '.')))
            return false;
    }
    return length && length < SW_RULE_NAME_SIZE;
}

#define RECORD(id, name, head, row, life, stack) \
    {#name, sizeof(struct head), sizeof(row), SW_KEEP_##life, stack},
const struct sw_record_info sw_records[SW_RECORD_COUNT] = {SW_RECORDS(RECORD)};
