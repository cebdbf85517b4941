/* The one table of settings. A row gives the ini key, the environment variable, the flag, the default, the
 * range and the help line; every reader ends in the one parser.
 * Context: hook, all of it. Nothing here allocates, locks or depends on the locale. One thread at a time may
 * set values. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/abi/events.h"
#include "agent/abi/incidents.h"
#include "agent/abi/notices.h"
#include "agent/abi/rules.h"
#include "agent/settings/nearest.h"
#include "agent/settings/types.h"

/* Names the ini file. Only the tool reads it. */
#define SW_CONFIG_VARIABLE "SELFWATCH_CONFIG"
/* The bearer token of `selfwatch serve`. */
#define SW_TOKEN_VARIABLE "SELFWATCH_SERVE_TOKEN"

enum sw_cpu_timer { SW_TIMER_AUTO, SW_TIMER_PERF, SW_TIMER_THREAD };
enum sw_sample_signal { SW_SAMPLE_BY_33, SW_SAMPLE_BY_SIGPROF };
enum sw_between { SW_BETWEEN_PROFILE, SW_BETWEEN_PAUSE };
enum sw_severity { SW_SEVERITY_NOTICE, SW_SEVERITY_PROBLEM };
enum sw_allocator { SW_ALLOCATOR_PROGRAM, SW_ALLOCATOR_MIMALLOC };
#define SW_MIMALLOC_LIBRARIES "libmimalloc.so.2", "libmimalloc.so.3" /* the first that loads is used */

// clang-format off
#define SW_SETTINGS(X) /* section, key, type, default, min (or the choices), max, help */ \
    X(watch,    interval,      DURATION, "1s",     "10ms", "1m",    "how often counters are published and rules applied") \
    X(watch,    enabled,       SWITCH,   "yes",    "",     "",      "look for incidents") \
    X(watch,    capture,       DURATION, "5s",     "10ms", "1h",    "how long a capture lasts") \
    X(watch,    cooldown,      DURATION, "5m",     "0s",   "30d",   "the least time between two captures of one cause") \
    X(watch,    suppress,      TEXT,     "",       "",     "",      "patterns of functions, files or modules whose stacks are known and not to be reported") \
    X(watch,    command,       COMMAND,  "",       "",     "",      "a shell command to run once an incident's report is written") \
    X(watch,    signal,        SIGNAL,   "none",   "",     "",      "a signal to send the program on an incident") \
    X(watch,    timeout,       DURATION, "30s",    "10ms", "1d",    "how long the command may run") \
    X(watch,    fail_on,       KINDS,    "",       "",     "",      "kinds of incident that turn the program's success into status 86") \
    X(watch,    min_severity,  CHOICE,   "notice", "notice,problem", "", "the least severity that the command, the signal, callbacks and fail_on heed") \
    X(watch,    labels,        LABELS,   "",       "",     "",      "labels for the program's metrics in `selfwatch serve`") \
    X(watch,    output,        TEXT,     "",       "",     "",      "the output directory; empty for ./selfwatch-PROGRAM-DATE-TIME") \
    X(watch,    profile,       EVENTS,   "",       "",     "",      "events to capture for the whole run") \
    X(watch,    begin,         TEXT,     "",       "",     "",      "profile a thread only from its call of this function") \
    X(watch,    end,           TEXT,     "",       "",     "",      "and only until its call of this one") \
    X(watch,    between,       CHOICE,   "profile", "profile,pause", "", "what lies between the begin and end functions: all that is profiled, or a pause") \
    X(watch,    children,      SWITCH,   "yes",    "",     "",      "watch child processes too") \
    X(watch,    max_disk,      SIZE,     "256MiB", "64KiB", "1TiB", "the most that the output directory may hold") \
    X(watch,    sources,       SWITCH,   "yes",    "",     "",      "put the source lines around each culprit in index.html") \
    X(watch,    allocator,     CHOICE,   "program", "program,mimalloc", "", "what serves malloc beneath the hooks; mimalloc is refused for a program that brings its own") \
    X(watch,    budget,        PERCENT,  "1%",     "0.01%", "100%", "the share of the program's CPU time that sampling may cost outside captures") \
    X(watch,    glibc_internals, SWITCH, "yes",    "",     "",      "rely on what glibc does not promise, where it has been tested or probed") \
    X(cpu,      threshold,     PERCENT,  "80%",    "1%",   "100000%", "CPU use, in percent of one core, that counts as a spike") \
    X(cpu,      for,           DURATION, "3s",     "0s",   "1d",    "how long CPU use must stay above the threshold") \
    X(cpu,      hz,            HERTZ,    "999",    "1",    "10000", "stack samples per CPU second during a capture") \
    X(cpu,      background_hz, HERTZ,    "19",     "0",    "1000",  "stack samples per CPU second at other times") \
    X(cpu,      timer,         CHOICE,   "auto",   "auto,perf,thread", "", "what takes the samples of a capture: perf events or thread CPU timers") \
    X(cpu,      sample_signal, CHOICE,   "33",     "33,SIGPROF", "", "the signal of the thread CPU timers") \
    X(wall,     hz,            HERTZ,    "100",    "1",    "10000", "looks per second at each thread, for the wall profile") \
    X(alloc,    threshold,     RATE,     "256MiB/s", "1KiB", "1TiB", "the rate of allocation that counts as a spike") \
    X(alloc,    for,           DURATION, "3s",     "0s",   "1d",    "how long the rate must stay above the threshold") \
    X(alloc,    seed,          NUMBER,   "0",      "0",    "4294967295", "fixes the random gaps between heap samples; 0 for new ones each run") \
    X(alloc,    sample,        SAMPLE,   "512KiB", "1",    "1GiB",  "mean bytes between heap samples; all records every block") \
    X(leak,     growth,        SIZE,     "16MiB",  "1KiB", "1TiB",  "growth of live memory that counts as a leak") \
    X(leak,     for,           DURATION, "5s",     "0s",   "30d",   "how long live memory must have been growing") \
    X(leak,     limit,         LIMIT,    "90%",    "1MiB", "1024TiB", "memory use that is an incident in itself: a share of the cgroup's limit, or a resident size") \
    X(leak,     snapshots,     NUMBER,   "3",      "2",    "16",    "heap snapshots taken to confirm a leak") \
    X(leak,     gap,           DURATION, "2s",     "10ms", "1d",    "the least time between those snapshots") \
    X(deadlock, after,         DURATION, "1s",     "10ms", "1h",    "how long threads must have waited for each other") \
    X(io,       slow,          DURATION, "1s",     "10ms", "1h",    "how long one file operation, connect or write may take") \
    X(stall,    after,         DURATION, "2s",     "20ms", "1h",    "how long a thread must have stayed away from its event loop; also a heartbeat's default deadline") \
    X(contention, threshold,   PERCENT,  "50%",    "1%",   "100000%", "the share of each second that threads together may wait for locks") \
    X(contention, for,         DURATION, "3s",     "0s",   "1d",    "how long the waiting must stay above the threshold") \
    X(fd,       growth,        NUMBER,   "256",    "1",    "1000000", "growth of open descriptors that counts as a leak") \
    X(fd,       for,           DURATION, "3s",     "0s",   "30d",   "how long open descriptors must have been growing") \
    X(fd,       limit,         PERCENT,  "80%",    "1%",   "100%",  "the share of the limit on open descriptors that counts as too near") \
    X(thread,   growth,        NUMBER,   "256",    "1",    "1000000", "growth of running and unjoined threads that counts as a leak") \
    X(thread,   for,           DURATION, "3s",     "0s",   "30d",   "how long those threads must have been growing") \
    X(pause,    threshold,     DURATION, "100ms",  "1ms",  "1h",    "how long the whole program must stand still")

/* Every incident kind's section also has these keys. Each takes its range and help from the row of the same
 * name in [watch], and its value too unless it is set. */
#define SW_KIND_SETTINGS(X) /* key, type */ \
    X(enabled,  SWITCH) \
    X(capture,  DURATION) \
    X(cooldown, DURATION) \
    X(suppress, TEXT) \
    X(command,  COMMAND) \
    X(signal,   SIGNAL) \
    X(timeout,  DURATION) \
    X(min_severity, CHOICE)

/* A [rule NAME] has these keys, and then those of every kind, which follow [rule] unless they are set. */
#define SW_RULE_SETTINGS(X) /* as SW_SETTINGS */ \
    X(rule, name,    TEXT,      "",     "",   "",    "the name with its capitals, '-' and '.', which a variable or flag cannot show") \
    X(rule, counter, COUNTER,   "",     "",   "",    "the counter to judge: a total by its rate each second, and a gauge by its level") \
    X(rule, above,   THRESHOLD, "",     "",   "",    "an incident when the counter is above this") \
    X(rule, below,   THRESHOLD, "",     "",   "",    "or when it is below this") \
    X(rule, for,     DURATION,  "0s",   "0s", "30d", "how long it must stay there") \
    X(rule, event,   CAPTURE,   "auto", "",   "",    "what to capture; auto chooses by the counter")
// clang-format on

#define SW_KIND_SETTING_FIELD(key, type) sw_setting_##type key;
struct sw_kind_settings {
    SW_KIND_SETTINGS(SW_KIND_SETTING_FIELD)
};

#define SW_SETTING_ID(section, key, ...) SW_SETTING_##section##_##key,
enum { SW_SETTINGS(SW_SETTING_ID) SW_PLAIN_SETTING_COUNT };
#define SW_KIND_SETTING_ID(key, ...) SW_KIND_SETTING_##key,
enum { SW_KIND_SETTINGS(SW_KIND_SETTING_ID) SW_KIND_SETTING_COUNT };
enum { SW_SETTING_COUNT = SW_PLAIN_SETTING_COUNT + SW_INCIDENT_COUNT * SW_KIND_SETTING_COUNT };

/* The keys of named rules are numbered from SW_SETTING_COUNT on, one slot after another. */
#define SW_RULE_KEY_ID(section, key, ...) SW_RULE_KEY_##key,
enum { SW_RULE_SETTINGS(SW_RULE_KEY_ID) SW_RULE_OWN_KEY_COUNT };
enum { SW_RULE_KEY_COUNT = SW_RULE_OWN_KEY_COUNT + SW_KIND_SETTING_COUNT };
enum { SW_SETTING_LIMIT = SW_SETTING_COUNT + SW_MAX_NAMED_RULES * SW_RULE_KEY_COUNT };

#define SW_SETTING_FIELD(section, key, type, ...) sw_setting_##type section##_##key;
struct sw_named_rule {
    SW_RULE_SETTINGS(SW_SETTING_FIELD)
    struct sw_kind_settings common;
};

struct sw_settings {
    SW_SETTINGS(SW_SETTING_FIELD)
    struct sw_kind_settings kinds[SW_INCIDENT_COUNT];
    struct sw_named_rule rules[SW_MAX_NAMED_RULES]; /* by their slots in named_rules.h */
    bool given[SW_SETTING_LIMIT];                   /* set by the user, even if to the default */
};

/* What applies to an incident. `rule` is the name of the rule that made it, or else NULL or empty. */
const struct sw_kind_settings *sw_settings_for(const struct sw_settings *settings, enum sw_incident_kind kind,
                                               const char *rule);

/* Whether actions, callbacks and --fail-on heed an incident with this enum sw_notice. */
static inline bool sw_heeds(const struct sw_kind_settings *settings, unsigned notice)
{
    return notice == SW_NOTICE_NONE || settings->min_severity == SW_SEVERITY_NOTICE;
}

/* Receives one sentence that names the variable, its value and what is allowed. */
typedef void sw_settings_complaint(void *context, const char *sentence);

/* The defaults, overridden by the SELFWATCH_ variables of `environment`. A bad value keeps its default and an
 * unknown variable or an incomplete rule is ignored; `complain` hears of them all. */
void sw_settings_from_environment(struct sw_settings *settings, char *const *environment,
                                  sw_settings_complaint *complain, void *context);

/* What follows is for readers of other sources, and for whatever lists the settings. */

#define SW_NO_SETTING (-1)

struct sw_setting {
    const char *section, *key;
    const struct sw_setting_type *type;
    const char *initial;
    struct sw_setting_range range;
    const char *help;
    size_t offset; /* in struct sw_settings */
    int parent;    /* the setting whose value this one has until it is set, or SW_NO_SETTING */
};

enum sw_spelling { SW_AS_VARIABLE, SW_AS_FLAG };

static inline int sw_rule_setting(int slot, int key)
{
    return SW_SETTING_COUNT + slot * SW_RULE_KEY_COUNT + key;
}

/* For an index from SW_SETTING_COUNT on. */
static inline int sw_setting_rule_slot(int index)
{
    return (index - SW_SETTING_COUNT) / SW_RULE_KEY_COUNT;
}

/* `index` is below SW_SETTING_LIMIT. The section of a named rule's key is "rule". */
struct sw_setting sw_setting_at(int index);
/* Adds SELFWATCH_CPU_HZ or --cpu-hz. */
void sw_setting_spell(int index, enum sw_spelling spelling, struct sw_phrase *out);
/* The setting that the first `length` bytes of `name` spell, or SW_NO_SETTING. */
int sw_setting_find(const char *name, size_t length, enum sw_spelling spelling);
/* Finds a setting, and also gives a slot to the rule in SELFWATCH_RULE_NAME_ABOVE or --rule-NAME-above. If
 * the name has that form and there can be no such rule, adds why to `fault`. */
int sw_setting_claim(const char *name, size_t length, enum sw_spelling spelling, struct sw_phrase *fault);
/* Whether the environment entry is a SELFWATCH_ variable that has no other use than to name a setting. */
bool sw_setting_variable(const char *entry);

void sw_settings_init(struct sw_settings *settings);
/* A bad value changes nothing, returns false, and adds the cause and what is allowed to `fault`. */
bool sw_settings_set(struct sw_settings *settings, int index, const char *text, struct sw_phrase *fault);
/* Adds the value in its usual spelling, which reads back as the same value. */
void sw_settings_format(const struct sw_settings *settings, int index, struct sw_phrase *out);
