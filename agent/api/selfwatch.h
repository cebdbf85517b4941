/* selfwatch.h: for programs that want to know themselves.
 *
 * Include it from C (C89 or later) or C++. There is nothing to link. Without the agent, and in a statically
 * linked program, every call does nothing. No call changes errno. Define SELFWATCH_DISABLE to
 * compile the calls out; their arguments are still evaluated.
 *
 * Any version of this header works with any version of the agent: a call that the agent lacks does nothing.
 * Names that start with selfwatch_internal_ or SELFWATCH_INTERNAL_ may change. */
#ifndef SELFWATCH_H
#define SELFWATCH_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define SELFWATCH_INTERNAL_INLINE static __inline__ __attribute__((__unused__))
#define SELFWATCH_INTERNAL_MEMBER __attribute__((__always_inline__))
/* A tail call would take the caller off the stack that is recorded. */
#define SELFWATCH_INTERNAL_KEEP_FRAME() __asm__ __volatile__("")
#else
#define SELFWATCH_INTERNAL_INLINE static
#define SELFWATCH_INTERNAL_MEMBER
#define SELFWATCH_INTERNAL_KEEP_FRAME() (void)0
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A span that has begun. Copy it freely, and end it on any thread. Its members are the agent's. */
typedef struct selfwatch_span {
    uint64_t began, meter;
} selfwatch_span;

/* Handles, which may be copied and shared among threads. Every call passes over 0, and one that is spent. */
typedef uint64_t selfwatch_heartbeat;
typedef uint64_t selfwatch_capture;

/* An age, where there is nothing to be that old. */
#define SELFWATCH_NEVER (~(uint64_t)0)

typedef struct selfwatch_reading {
    double value;          /* a total since the process began, or a level */
    double rate;           /* of a total, per second, over the latest whole interval; else 0 */
    uint64_t value_age_ns; /* 0 if it was read just now */
    uint64_t rate_age_ns;  /* since that interval ended, or SELFWATCH_NEVER */
} selfwatch_reading;

/* Later versions may add phases. `active` sorts any of them. */
enum selfwatch_phase {
    SELFWATCH_TRIPPED = 1, /* a rule has tripped and its capture begins; CONFIRMED or DROPPED follows */
    SELFWATCH_CONFIRMED,   /* the evidence is complete, and a report will be written */
    SELFWATCH_UPDATED,     /* it still goes on, and has been captured again or has become a problem */
    SELFWATCH_DROPPED,     /* the suspicion did not hold, and there will be no report */
    SELFWATCH_ENDED,       /* the problem is over */
    SELFWATCH_LEVELLED_OFF /* the growth has stopped */
};

/* It and its texts last until the callback returns. No text is NULL. Members are only ever appended. */
typedef struct selfwatch_incident {
    size_t size;         /* of what this agent fills in */
    int phase;           /* an enum selfwatch_phase */
    int active;          /* whether the problem is there, as far as is known now */
    uint64_t id;         /* the same in every phase of one incident of this process */
    const char *kind;    /* "cpu", "leak", "stall", "rule", ... */
    const char *name;    /* of the [rule NAME], the heartbeat or the captured event; else "" */
    const char *counter; /* that tripped the rule, or "" */
    double value,
        threshold; /* when it last tripped: in bytes, nanoseconds or a count; a total's per second */
    uint64_t began_ns, time_ns; /* of the problem and of this phase, on CLOCK_MONOTONIC */
    uint64_t lost;              /* how many calls were left out before this one, for lack of room */
    const char *severity;       /* "problem" or "notice"; at TRIPPED the capture may yet show a notice */
    const char *notice;         /* why it is a notice: "batch-job", "slow-reader", ...; else "" */
} selfwatch_incident;

typedef void selfwatch_callback(const selfwatch_incident *incident, void *context);

/* What the agent offers. Members are only ever appended, and `size` says how many it has. */
#define SELFWATCH_INTERNAL_VERSION 1
struct selfwatch_internal_functions {
    uint32_t size, version;
    void (*counter_add)(const char *name, uint64_t amount);
    void (*gauge_set)(const char *name, double value);
    void (*gauge_add)(const char *name, double amount);
    selfwatch_span (*span_begin)(const char *name);
    void (*span_end)(selfwatch_span span);
    void (*span_record)(const char *name, uint64_t nanoseconds);
    int (*watched)(void);
    uint64_t (*heartbeat_create)(const char *name, uint64_t deadline_ns);
    void (*heartbeat_beat)(uint64_t heartbeat);
    void (*heartbeat_stop)(uint64_t heartbeat);
    void (*heartbeat_destroy)(uint64_t heartbeat);
    int (*read_own)(const char *name, selfwatch_reading *reading, size_t size);
    void (*pause_begin)(const char *cause);
    void (*pause_end)(void);
    uint64_t (*capture_start)(const char *event);
    int (*capture_stop)(uint64_t capture);
    int (*callback_add)(selfwatch_callback *function, void *context);
    int (*callback_remove)(selfwatch_callback *function, void *context);
};

/* The agent answers confstr of this name with the address of its table; the C library merely refuses it. A
 * weak symbol alone would not do, since linkers may settle one as null in an executable. */
#define SELFWATCH_INTERNAL_QUERY 0x53574131

#if defined(__GNUC__) && defined(__linux__) && !defined(SELFWATCH_DISABLE)

extern size_t selfwatch_internal_confstr(int, char *, size_t) __asm__("confstr")
    __attribute__((__visibility__("default")));

/* A library opened with RTLD_DEEPBIND gets the C library's confstr, but still finds this. */
#if defined(__PIC__) && !defined(__PIE__)
extern const struct selfwatch_internal_functions *selfwatch_agent_v1(void)
    __attribute__((__weak__, __visibility__("default")));
#endif

static __attribute__((__unused__, __noinline__, __cold__)) const struct selfwatch_internal_functions *
selfwatch_internal_find(void)
{
    static struct selfwatch_internal_functions none;
    union {
        const struct selfwatch_internal_functions *table;
        char bytes[sizeof(void *)];
    } answer;
    int saved_errno = errno;
#if defined(__PIC__) && !defined(__PIE__)
    if (selfwatch_agent_v1)
        return selfwatch_agent_v1();
#endif
    answer.table = &none;
    (void)selfwatch_internal_confstr(SELFWATCH_INTERNAL_QUERY, answer.bytes, sizeof answer.bytes);
    errno = saved_errno;
    return answer.table;
}

SELFWATCH_INTERNAL_INLINE const struct selfwatch_internal_functions *selfwatch_internal_table(void)
{
    static const struct selfwatch_internal_functions *found;
    const struct selfwatch_internal_functions *table = __atomic_load_n(&found, __ATOMIC_RELAXED);
    if (__builtin_expect(!table, 0)) {
        table = selfwatch_internal_find();
        __atomic_store_n(&found, table, __ATOMIC_RELAXED);
    }
    return table;
}

#define SELFWATCH_INTERNAL_HAS(table, member) \
    ((table)->size > offsetof(struct selfwatch_internal_functions, member))

#else

SELFWATCH_INTERNAL_INLINE const struct selfwatch_internal_functions *selfwatch_internal_table(void)
{
    return NULL;
}

#define SELFWATCH_INTERNAL_HAS(table, member) 0

#endif

/* Whether the agent is watching this process now. It may switch off later, as for a sandbox. */
SELFWATCH_INTERNAL_INLINE int selfwatch_is_watched(void)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    return SELFWATCH_INTERNAL_HAS(agent, watched) && agent->watched();
}

/* Meters: the program's own counters, gauges and spans.
 *
 * A meter exists from its first use. Its name is up to 63 letters, digits, '_', '.' and '-', starts with a
 * letter or '_', and need only last for the call. A process has up to 256. What the agent has to refuse, it
 * says in the run's notes. These calls take no lock, and may be made from any thread or signal handler. */

/* A counter only grows. It is shown as a total and a rate. */
SELFWATCH_INTERNAL_INLINE void selfwatch_counter_add(const char *name, uint64_t amount)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, counter_add))
        agent->counter_add(name, amount);
}

/* A gauge is a level: any finite number, 0 at first. */
SELFWATCH_INTERNAL_INLINE void selfwatch_gauge_set(const char *name, double value)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, gauge_set))
        agent->gauge_set(name, value);
}

SELFWATCH_INTERNAL_INLINE void selfwatch_gauge_add(const char *name, double amount)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, gauge_add))
        agent->gauge_add(name, amount);
}

/* A span times something. It counts when it ends, so one that is never ended costs and shows nothing. */
SELFWATCH_INTERNAL_INLINE selfwatch_span selfwatch_span_begin(const char *name)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    selfwatch_span none = {0, 0};
    return SELFWATCH_INTERNAL_HAS(agent, span_begin) ? agent->span_begin(name) : none;
}

/* Ending a zeroed span does nothing. */
SELFWATCH_INTERNAL_INLINE void selfwatch_span_end(selfwatch_span span)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, span_end))
        agent->span_end(span);
}

/* For a duration that the program has measured itself. */
SELFWATCH_INTERNAL_INLINE void selfwatch_span_record(const char *name, uint64_t nanoseconds)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, span_record))
        agent->span_record(name, nanoseconds);
}

/* Reads a built-in counter such as "pause_ns", or a meter, without waiting. A span's name, or that with
 * .mean, .worst, .p50, .p90 or .p99, gives nanoseconds over the latest interval; with .count it is a total.
 * Returns 0, with a value and a rate of 0, if there is no such figure or none yet. */
SELFWATCH_INTERNAL_INLINE int selfwatch_read(const char *name, selfwatch_reading *reading)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    const selfwatch_reading none = {0, 0, SELFWATCH_NEVER, SELFWATCH_NEVER};
    *reading = none;
    return SELFWATCH_INTERNAL_HAS(agent, read_own) && agent->read_own(name, reading, sizeof *reading);
}

/* Heartbeats. After a beat, the next is due within the deadline, or there is a `stall` incident about the
 * thread that beat last. None is due before the first, after a stop, or once that thread has ended. */

/* A deadline of 0 is the setting stall.after. Returns 0 if the heartbeat will not be watched. */
SELFWATCH_INTERNAL_INLINE selfwatch_heartbeat selfwatch_heartbeat_create(const char *name,
                                                                         uint64_t deadline_ns)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    return SELFWATCH_INTERNAL_HAS(agent, heartbeat_create) ? agent->heartbeat_create(name, deadline_ns) : 0;
}

SELFWATCH_INTERNAL_INLINE void selfwatch_heartbeat_beat(selfwatch_heartbeat heartbeat)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, heartbeat_beat))
        agent->heartbeat_beat(heartbeat);
}

/* Until the next beat: call it before waiting for work. */
SELFWATCH_INTERNAL_INLINE void selfwatch_heartbeat_stop(selfwatch_heartbeat heartbeat)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, heartbeat_stop))
        agent->heartbeat_stop(heartbeat);
}

SELFWATCH_INTERNAL_INLINE void selfwatch_heartbeat_destroy(selfwatch_heartbeat heartbeat)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, heartbeat_destroy))
        agent->heartbeat_destroy(heartbeat);
}

/* Says that the whole program stands still until this thread calls selfwatch_pause_end. Pauses may nest and
 * overlap, and no time is counted twice. */
SELFWATCH_INTERNAL_INLINE void selfwatch_pause_begin(const char *cause)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, pause_begin))
        agent->pause_begin(cause);
}

SELFWATCH_INTERNAL_INLINE void selfwatch_pause_end(void)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    if (SELFWATCH_INTERNAL_HAS(agent, pause_end))
        agent->pause_end();
    SELFWATCH_INTERNAL_KEEP_FRAME();
}

/* Captures a profile event such as "cpu", or "threads", in the whole process, as a `manual` incident. It
 * lasts until it is stopped or the program ends, and an hour at most. Returns 0 if it was refused.
 * This and the next wait for the watcher, and are not for signal handlers. */
SELFWATCH_INTERNAL_INLINE selfwatch_capture selfwatch_capture_start(const char *event)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    return SELFWATCH_INTERNAL_HAS(agent, capture_start) ? agent->capture_start(event) : 0;
}

/* Returns 0 if there is no such capture. */
SELFWATCH_INTERNAL_INLINE int selfwatch_capture_stop(selfwatch_capture capture)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    return SELFWATCH_INTERNAL_HAS(agent, capture_stop) ? agent->capture_stop(capture) : 0;
}

/* Has `function` called at each phase of each incident. Calls come one at a time, on a thread that the first
 * such request starts, where they may use the program's locks, heap and descriptors. Returns 0 if there will
 * be none. This and the next are not for signal handlers. */
SELFWATCH_INTERNAL_INLINE int selfwatch_callback_add(selfwatch_callback *function, void *context)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    return SELFWATCH_INTERNAL_HAS(agent, callback_add) ? agent->callback_add(function, context) : 0;
}

/* No new call begins. Returns 0 if one on another thread has not returned within a second, and then `context`
 * must not be freed yet. */
SELFWATCH_INTERNAL_INLINE int selfwatch_callback_remove(selfwatch_callback *function, void *context)
{
    const struct selfwatch_internal_functions *agent = selfwatch_internal_table();
    return SELFWATCH_INTERNAL_HAS(agent, callback_remove) ? agent->callback_remove(function, context) : 1;
}

#ifdef __cplusplus
}

/* A span that ends with its scope:  selfwatch_scope timing("request"); */
class selfwatch_scope
{
  public:
    SELFWATCH_INTERNAL_MEMBER explicit selfwatch_scope(const char *name) : span_(selfwatch_span_begin(name))
    {
    }
    SELFWATCH_INTERNAL_MEMBER ~selfwatch_scope()
    {
        selfwatch_span_end(span_);
    }

  private:
    selfwatch_scope(const selfwatch_scope &);
    selfwatch_scope &operator=(const selfwatch_scope &);
    selfwatch_span span_;
};
#endif

#endif
