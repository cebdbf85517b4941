/* The one table of the causes of pauses, and the PAUSES record. Rows are only ever appended. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

// clang-format off
#define SW_PAUSE_CAUSES(X) /* id, name, ends the sentence "the program stood still for 1 s ..." */ \
    X(STOP,      stop,      "because a signal, a debugger or a freezer stopped it") \
    X(THROTTLED, throttled, "because its cgroup had used up its CPU quota") \
    X(CPU_WAIT,  cpu_wait,  "waiting for a CPU") \
    X(FORK,      fork,      "in fork") \
    X(BOEHM_GC,  boehm_gc,  "for a collection by Boehm GC") \
    X(JVM_GC,    jvm_gc,    "for a collection by the JVM") \
    X(AGENT,     agent,     "waiting for selfwatch's own watcher") \
    X(MARKED,    marked,    "between the --begin and --end functions") \
    X(PROGRAM,   program,   "in a pause that it marked itself") \
    X(MEMORY_HIGH, memory_high, "because its cgroup was throttled above memory.high")
// clang-format on

#define SW_PAUSE_ID(id, ...) SW_PAUSE_##id,
enum sw_pause_cause { SW_PAUSE_CAUSES(SW_PAUSE_ID) SW_PAUSE_CAUSE_COUNT };
#define SW_PAUSE_MAX_CAUSES 16
#define SW_PAUSE_LABEL_SIZE 32

/* Since the process began, so that trimming older records loses nothing from them. */
struct sw_pauses_head {
    struct sw_pause_total {
        uint64_t ns, count;
    } causes[SW_PAUSE_MAX_CAUSES];
};

/* `count` pauses, of `length_ns` together, somewhere within `span_ns` of the start. One that was timed
 * exactly fills its span. */
struct sw_pause_row {
    uint64_t start_ns, span_ns, length_ns;
    uint32_t count, cause;
    uint32_t stack, reserved;
    char label[SW_PAUSE_LABEL_SIZE]; /* the program's word for the cause, or empty */
};

/* Whether the cause is known from the kernel's totals, and not timed by the agent. */
static inline bool sw_pause_is_inferred(uint32_t cause)
{
    return cause <= SW_PAUSE_CPU_WAIT || cause == SW_PAUSE_MEMORY_HIGH;
}

/* The longest of a row's pauses was at least this long. */
static inline uint64_t sw_pause_mean_ns(const struct sw_pause_row *row)
{
    return row->length_ns / (row->count ? row->count : 1);
}
