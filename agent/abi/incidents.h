/* The one table of incident kinds. Recordings store them by position, so rows are only ever appended.
 * A kind's rule is agent/watch/rules/NAME.c and its diagnosis is analyzers/diagnose/kinds/NAME.c. */
#pragma once

// clang-format off
#define SW_INCIDENTS(X) /* id, name, an incident when */ \
    X(CPU,      cpu,      "CPU use stays above the threshold") \
    X(LEAK,     leak,     "live memory keeps growing") \
    X(DEADLOCK, deadlock, "threads wait for each other and none can go on") \
    X(CRASH,    crash,    "the program died of a fault, an abort or SIGKILL") \
    X(FD,       fd,       "open descriptors keep growing, or near their limit") \
    X(THREAD,   thread,   "threads, or threads that ended and were never joined, keep growing") \
    X(ALLOC,    alloc,    "the rate of allocation stays above the threshold") \
    X(STALL,    stall,    "a thread does not return to its event loop, or misses a heartbeat") \
    X(LOCK_ORDER, lock_order, "threads took locks in orders that can deadlock") \
    X(PAUSE,    pause,    "the whole program stood still") \
    X(IO,       io,       "one file operation, connect or write is slow") \
    X(CONTENTION, contention, "threads together spend too much time waiting for locks") \
    X(MANUAL,   manual,   "`selfwatch capture` or the program asks for a capture") \
    X(RULE,     rule,     "a counter crosses the threshold of a [rule NAME]")
// clang-format on

#define SW_INCIDENT_ID(id, ...) SW_INCIDENT_##id,
enum sw_incident_kind { SW_INCIDENTS(SW_INCIDENT_ID) SW_INCIDENT_COUNT };

#define SW_RULE_NAME_SIZE 48

struct sw_incident_info {
    const char *name;
    const char *help;
};

extern const struct sw_incident_info sw_incidents[SW_INCIDENT_COUNT];
