/* selfwatch.h: for programs that want to know themselves.
 *
 * Include it from C (C89 or later) or C++. There is nothing to link. Without the agent, and in a statically
 * linked program, every call does nothing. No call changes errno or dlerror. Define SELFWATCH_DISABLE to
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
#else
#define SELFWATCH_INTERNAL_INLINE static
#define SELFWATCH_INTERNAL_MEMBER
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A span that has begun. Copy it freely, and end it on any thread. Its members are the agent's. */
typedef struct selfwatch_span {
    uint64_t began, meter;
} selfwatch_span;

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
