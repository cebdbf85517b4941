/* The one table of settings. A row gives the ini key, the environment variable, the flag, the default, the
 * range and the help line; every reader ends in the one parser.
 * Context: hook, all of it. Nothing here allocates, locks or depends on the locale. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/abi/events.h"
#include "agent/abi/incidents.h"

#define SW_SETTING_TEXT_SIZE 1024

/* How each type of setting is stored. */
typedef bool sw_setting_SWITCH;
typedef uint64_t sw_setting_NUMBER;
typedef uint64_t sw_setting_DURATION; /* nanoseconds */
typedef uint64_t sw_setting_SIZE;     /* bytes */
typedef uint64_t sw_setting_SAMPLE;   /* bytes, or 0 for "all" */
typedef double sw_setting_PERCENT;    /* 0.8 for 80% */
typedef unsigned sw_setting_CHOICE;   /* the position among the row's choices */
typedef uint64_t sw_setting_EVENTS;   /* a bit for each enum sw_event */
typedef char sw_setting_TEXT[SW_SETTING_TEXT_SIZE];

enum sw_cpu_timer { SW_TIMER_AUTO, SW_TIMER_PERF, SW_TIMER_THREAD };

// clang-format off
#define SW_SETTINGS(X) /* section, key, type, default, least (or the choices), most, help */ \
    X(watch,    interval,      DURATION, "1s",     "10ms", "1m",    "how often counters are published and rules applied") \
    X(watch,    capture,       DURATION, "5s",     "10ms", "1h",    "how long a capture lasts") \
    X(watch,    cooldown,      DURATION, "5m",     "0s",   "30d",   "the least time between two captures of one kind") \
    X(watch,    output,        TEXT,     "",       "",     "",      "the output directory; empty for ./selfwatch-PROGRAM-DATE-TIME") \
    X(watch,    profile,       EVENTS,   "",       "",     "",      "events to capture for the whole run") \
    X(watch,    children,      SWITCH,   "yes",    "",     "",      "watch child processes too") \
    X(watch,    max_disk,      SIZE,     "256MiB", "64KiB", "1TiB", "the most that the output directory may hold") \
    X(cpu,      threshold,     PERCENT,  "80%",    "1%",   "100000%", "CPU use, in percent of one core, that counts as a spike") \
    X(cpu,      for,           DURATION, "3s",     "0s",   "1d",    "how long CPU use must stay above the threshold") \
    X(cpu,      hz,            NUMBER,   "999",    "1",    "10000", "stack samples per CPU second during a capture") \
    X(cpu,      background_hz, NUMBER,   "19",     "0",    "1000",  "stack samples per CPU second at other times") \
    X(cpu,      timer,         CHOICE,   "auto",   "auto,perf,thread", "", "what takes the samples of a capture: perf events or thread CPU timers") \
    X(alloc,    sample,        SAMPLE,   "512KiB", "1",    "1GiB",  "mean bytes between heap samples; all records every block") \
    X(leak,     growth,        SIZE,     "16MiB",  "1KiB", "1TiB",  "growth of live memory that counts as a leak") \
    X(leak,     for,           DURATION, "5s",     "0s",   "30d",   "how long live memory must have been growing") \
    X(leak,     snapshots,     NUMBER,   "3",      "2",    "16",    "heap snapshots taken to confirm a leak") \
    X(leak,     gap,           DURATION, "2s",     "10ms", "1d",    "the least time between those snapshots") \
    X(deadlock, after,         DURATION, "1s",     "10ms", "1h",    "how long threads must have waited for each other")
// clang-format on

/* Every incident kind's section also has these keys. Unset, capture and cooldown are those of [watch]. */
struct sw_kind_settings {
    bool enabled;
    uint64_t capture, cooldown;
};

#define SW_SETTING_FIELD(section, key, type, ...) sw_setting_##type section##_##key;
struct sw_settings {
    SW_SETTINGS(SW_SETTING_FIELD)
    struct sw_kind_settings kinds[SW_INCIDENT_COUNT];
};

/* Receives one sentence that names the variable, its value and what is allowed. */
typedef void sw_settings_complaint(void *context, const char *sentence);

/* The defaults, overridden by the SELFWATCH_ variables of `environment`. A bad value keeps its default and an
 * unknown variable is ignored; `complain` hears of both. */
void sw_settings_from_environment(struct sw_settings *settings, char *const *environment,
                                  sw_settings_complaint *complain, void *context);
