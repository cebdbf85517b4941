/* The one table of profile events. Recordings store them by position, so rows are only ever appended. */
#pragma once
#include "agent/abi/counters.h"

// clang-format off
#define SW_EVENTS(X) /* id, name, unit of a sample's weight, help */ \
    X(CPU,   cpu,   NS,    "where CPU time goes") \
    X(HEAP,  heap,  BYTES, "which stacks hold live memory") \
    X(ALLOC, alloc, BYTES, "which stacks allocate") \
    X(LOCK,  lock,  NS,    "which stacks wait for locks") \
    X(IO,    io,    NS,    "which stacks spend time in I/O calls") \
    X(WALL,  wall,  NS,    "where threads spend their time, running or not") \
    X(MMAP,  mmap,  BYTES, "which stacks map memory or change its protection")
// clang-format on

#define SW_EVENT_ID(id, ...) SW_EVENT_##id,
enum sw_event { SW_EVENTS(SW_EVENT_ID) SW_EVENT_COUNT };

struct sw_event_info {
    const char *name;
    enum sw_unit unit;
    const char *help;
};

extern const struct sw_event_info sw_events[SW_EVENT_COUNT];
