/* The one table of profile events. Recordings store them by position, so rows are only ever appended. */
#pragma once
#include <stddef.h>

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

/* The numbers from here to the limit mean what a recording's EVENT_NAME records say. Their unit is a count.
 */
#define SW_FIRST_NAMED_EVENT 16
#define SW_EVENT_LIMIT 32
#define SW_EVENT_NAME_SIZE 200
#define SW_NO_EVENT (-1)
_Static_assert(SW_EVENT_COUNT <= SW_FIRST_NAMED_EVENT, "the table has reached the named events");

/* Whether the name can be part of a file name and of a sentence. */
bool sw_event_name_is_safe(const char *name, size_t length);

struct sw_event_info {
    const char *name;
    enum sw_unit unit;
    const char *help;
};

extern const struct sw_event_info sw_events[SW_EVENT_COUNT];
