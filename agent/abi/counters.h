/* The one table of counters. Rings and recordings store them by position, so rows are only ever appended. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* A total only grows, and its rate is what matters; a gauge is a level. */
enum sw_counter_type { SW_TOTAL, SW_GAUGE };
enum sw_unit { SW_UNIT_COUNT, SW_UNIT_BYTES, SW_UNIT_NS };
/* "count", "bytes" or "nanoseconds". */
const char *sw_unit_name(enum sw_unit unit);

// clang-format off
#define SW_COUNTERS(X) /* id, name, type, unit, is an estimate, help */ \
    X(CPU_NS,           cpu_ns,           TOTAL, NS,    false, "CPU time of the program's threads") \
    X(SYSTEM_NS,        system_ns,        TOTAL, NS,    true,  "the part of the CPU time spent in the kernel") \
    X(RESIDENT_BYTES,   resident_bytes,   GAUGE, BYTES, false, "resident memory") \
    X(LIVE_BYTES,       live_bytes,       GAUGE, BYTES, true,  "heap memory allocated and not yet freed") \
    X(ALLOC_CALLS,      alloc_calls,      TOTAL, COUNT, false, "allocations") \
    X(ALLOC_BYTES,      alloc_bytes,      TOTAL, BYTES, false, "bytes allocated") \
    X(LOCK_WAITS,       lock_waits,       TOTAL, COUNT, false, "times a thread found a lock taken and waited") \
    X(LOCK_WAIT_NS,     lock_wait_ns,     TOTAL, NS,    false, "time spent waiting for locks, with waits in progress") \
    X(IO_CALLS,         io_calls,         TOTAL, COUNT, false, "I/O calls") \
    X(READ_BYTES,       read_bytes,       TOTAL, BYTES, false, "bytes read or received") \
    X(WRITE_BYTES,      write_bytes,      TOTAL, BYTES, false, "bytes written or sent") \
    X(THREADS,          threads,          GAUGE, COUNT, false, "threads of the program") \
    X(DESCRIPTORS,      descriptors,      GAUGE, COUNT, false, "open file descriptors") \
    X(MINOR_FAULTS,     minor_faults,     TOTAL, COUNT, false, "page faults served from memory") \
    X(MAJOR_FAULTS,     major_faults,     TOTAL, COUNT, false, "page faults that waited for a disk") \
    X(AGENT_CPU_NS,     agent_cpu_ns,     TOTAL, NS,    false, "CPU time of the watcher thread") \
    X(LOST_SAMPLES,     lost_samples,     TOTAL, COUNT, false, "samples dropped because a buffer was full") \
    X(LOST_STACKS,      lost_stacks,      TOTAL, COUNT, false, "blocks and locks recorded without their stack") \
    X(LOST_RECORDS,     lost_records,     TOTAL, COUNT, false, "records that could not be written") \
    X(TRIMMED_RECORDS,  trimmed_records,  TOTAL, COUNT, false, "old records removed to stay within max_disk") \
    X(MAPPED_BYTES,     mapped_bytes,     GAUGE, BYTES, true,  "anonymous memory that the program mapped itself and uses") \
    X(CGROUP_BYTES,     cgroup_bytes,     GAUGE, BYTES, false, "memory charged to the cgroup that sets the limit, less file cache once past half of it") \
    X(CGROUP_LIMIT_BYTES, cgroup_limit_bytes, GAUGE, BYTES, false, "the tightest memory limit of its cgroups; 0 for none") \
    X(MEMORY_LIMIT_BYTES, memory_limit_bytes, GAUGE, BYTES, false, "the memory limit in force: leak.limit if that is a size, or else the cgroup's; 0 for none") \
    X(UNJOINED_THREADS, unjoined_threads, GAUGE, COUNT, false, "threads that have ended and are neither joined nor detached") \
    X(HEAP_WIDENING,    heap_widening,    GAUGE, COUNT, false, "how many times wider the budget has made the gaps between heap samples") \
    X(CPU_WIDENING,     cpu_widening,     GAUGE, COUNT, false, "how many times wider the budget has made the gaps between CPU samples") \
    X(ANONYMOUS_BYTES,  anonymous_bytes,  GAUGE, BYTES, false, "resident memory that is neither of a file nor shared") \
    X(LOST_LOCK_ORDERS, lost_lock_orders, TOTAL, COUNT, false, "nestings of locks left unchecked, for lack of room or budget") \
    X(PAUSE_NS,         pause_ns,         TOTAL, NS,    true,  "time that the whole program stood still") \
    X(LOST_CALLBACKS,   lost_callbacks,   TOTAL, COUNT, false, "notifications of incidents that the program's callbacks were too slow to take") \
    X(LOST_CALLS,       lost_calls,       TOTAL, COUNT, false, "I/O calls and lock waits that were profiled but not recorded singly") \
    X(POLL_CALLS,       poll_calls,       TOTAL, COUNT, false, "the I/O calls that were poll, select or epoll_wait") \
    X(CGROUP_HIGH_BYTES, cgroup_high_bytes, GAUGE, BYTES, false, "the tightest memory.high of its cgroups, above which it is throttled; 0 for none") \
    X(CGROUP_MAX_BYTES, cgroup_max_bytes, GAUGE, BYTES, false, "the tightest limit of its cgroups at which the OOM killer strikes; 0 for none") \
    X(DATA_BYTES,       data_bytes,       GAUGE, BYTES, false, "private, writable address space, whether resident or not") \
    X(JVM_LIVE_BYTES,   jvm_live_bytes,   GAUGE, BYTES, true,  "Java objects and classes that have survived a collection; 0 without a JVM")
// clang-format on

#define SW_COUNTER_ID(id, ...) SW_COUNTER_##id,
enum sw_counter { SW_COUNTERS(SW_COUNTER_ID) SW_COUNTER_COUNT };
#define SW_COUNTER_NONE 0xffffU

struct sw_counter_info {
    const char *name;
    enum sw_counter_type type;
    enum sw_unit unit;
    bool estimate;
    const char *help;
};

extern const struct sw_counter_info sw_counters[SW_COUNTER_COUNT];
