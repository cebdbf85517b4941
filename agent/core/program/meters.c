#include "agent/core/program/meters.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/core/base/pages.h"
#include "agent/core/state/thread.h"

#define MAX_OWN_SHARES 128U
#define RECENT_BITS 8

struct span_share {
    uint64_t worst_ns;
    uint64_t buckets[SW_SPAN_BUCKETS];
};

/* One thread's part of the counters and spans. It stays with the thread's state, so it outlives the thread.
 */
struct sw_meter_share {
    /* By the address of a name: the meter that it last stood for. One word, since signals may interrupt. */
    uint64_t recent[1U << RECENT_BITS];
    uint64_t sums[SW_MAX_METERS]; /* a counter's total, or a span's */
    struct span_share spans[SW_MAX_METERS];
};
#define RECENT(meter, id, type) ((uint64_t)(uintptr_t)(meter) << 16 | (uint64_t)(id) << 8 | ((type) + 1U))
#define RECENT_METER(word) ((struct sw_meter *)(uintptr_t)((word) >> 16))
#define RECENT_ID(word) ((uint32_t)(uint8_t)((word) >> 8))
#define RECENT_IS(word, type) ((uint8_t)(word) == (type) + 1U)
_Static_assert(SW_MAX_METERS <= 256, "an id is a byte of a recent word");

/* The first share is for all threads that have none of their own, and takes locked instructions. */
static _Atomic(void *) shares[1 + MAX_OWN_SHARES];
static _Atomic uint32_t own_shares;
static atomic_bool used, touched[SW_MAX_METERS]; /* by this process */

struct target {
    struct sw_meter_share *share; /* NULL if the update is to be dropped */
    uint64_t recent;
};

SW_INLINE bool is_off(void)
{
    return atomic_load_explicit(&sw_agent.phase, memory_order_relaxed) == SW_OFF;
}

SW_INLINE void mark(atomic_bool *flag)
{
    if (SW_UNLIKELY(!atomic_load_explicit(flag, memory_order_relaxed)))
        *flag = true;
}

bool sw_meters_were_used(void)
{
    return used;
}

bool sw_meter_was_used(uint32_t id)
{
    return id < SW_MAX_METERS && touched[id];
}

static struct sw_meter_share *map_share(uint32_t position)
{
    if (sw_vfork_child_is_sandboxed)
        return shares[position];
    return sw_pages_once(&shares[position], sizeof(struct sw_meter_share));
}

static SW_OUT_OF_LINE struct sw_meter_share *find_share(void)
{
    struct sw_thread *self = sw_self;
    if (self->real && !self->meters && !sw_agent.short_of_space && own_shares < MAX_OWN_SHARES) {
        uint32_t position = ++own_shares;
        if (position <= MAX_OWN_SHARES)
            self->meters = map_share(position);
    }
    return self->meters ? self->meters : map_share(0);
}

SW_INLINE uint64_t *recent_of(struct sw_meter_share *share, const char *name)
{
    return &share->recent[(uintptr_t)name * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_BITS)];
}

static SW_OUT_OF_LINE struct target find_target(const char *name, enum sw_meter_type type)
{
    /* In a library's constructor. The process may be under a filter that the agent would not start under. */
    if (sw_agent.phase == SW_UNPREPARED)
        sw_agent_prepare();
    mark(&used);
    uint32_t id = is_off() ? SW_NO_METER : sw_meter_obtain(name, type);
    if (id == SW_NO_METER)
        return (struct target){NULL, 0};
    mark(&touched[id]);
    struct target target = {find_share(), RECENT(sw_meter_at(id), id, type)};
    if (!target.share)
        sw_meter_refuse(SW_REFUSED_FULL, name);
    else if (target.share == sw_self->meters)
        SW_POKE(*recent_of(target.share, name), target.recent);
    return target;
}

/* The address only suggests a meter: another name may stand there by now. */
SW_INLINE struct target target_of(const char *name, enum sw_meter_type type)
{
    struct sw_meter_share *share = sw_self->meters;
    if (SW_LIKELY(share && name)) {
        uint64_t recent = SW_PEEK(*recent_of(share, name));
        // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a word with a type has a meter
        if (SW_LIKELY(RECENT_IS(recent, type) && strcmp(RECENT_METER(recent)->name, name) == 0))
            return (struct target){share, recent};
    }
    return find_target(name, type);
}

SW_INLINE void add_to(const struct sw_meter_share *share, uint64_t *word, uint64_t amount)
{
    if (SW_LIKELY(share == sw_self->meters))
        sw_add_unlocked(word, amount);
    else
        __atomic_fetch_add(word, amount, __ATOMIC_RELEASE);
}

void sw_meter_count(const char *name, uint64_t amount)
{
    struct target target = target_of(name, SW_METER_COUNTER);
    if (SW_UNLIKELY(!target.share))
        return;
    if (SW_UNLIKELY((int64_t)amount < 0))
        sw_meter_refuse(SW_REFUSED_NEGATIVE, name);
    else
        add_to(target.share, &target.share->sums[RECENT_ID(target.recent)], amount);
}

union level {
    double value;
    uint64_t bits;
};

/* Tests the bits, since comparing a NaN would raise an exception that the program may have unmasked. */
SW_INLINE bool is_finite(union level level)
{
    return (level.bits >> 52 & 0x7ff) != 0x7ff;
}

void sw_meter_set(const char *name, double level)
{
    struct target target = target_of(name, SW_METER_GAUGE);
    union level next = {level};
    if (SW_UNLIKELY(!target.share))
        return;
    if (SW_UNLIKELY(!is_finite(next)))
        sw_meter_refuse(SW_REFUSED_NOT_FINITE, name);
    else
        atomic_store_explicit(&RECENT_METER(target.recent)->level, next.bits, memory_order_relaxed);
}

void sw_meter_add(const char *name, double amount)
{
    struct target target = target_of(name, SW_METER_GAUGE);
    if (SW_UNLIKELY(!target.share))
        return;
    _Atomic uint64_t *level = &RECENT_METER(target.recent)->level;
    union level was = {.bits = *level}, next;
    do {
        next.value = was.value + amount;
        if (SW_UNLIKELY(!is_finite(next))) {
            sw_meter_refuse(SW_REFUSED_NOT_FINITE, name);
            return;
        }
    } while (!atomic_compare_exchange_weak(level, &was.bits, next.bits));
}

/* The bucket comes last, so that a span which a reading counts is also in its worst and its total. */
SW_INLINE void add_span(struct sw_meter_share *share, uint32_t id, uint64_t ns)
{
    struct span_share *span = &share->spans[id];
    for (uint64_t worst = SW_PEEK(span->worst_ns); SW_UNLIKELY(ns > worst);)
        if (__atomic_compare_exchange_n(&span->worst_ns, &worst, ns, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
    add_to(share, &share->sums[id], ns);
    add_to(share, &span->buckets[sw_span_bucket(ns)], 1);
}

void sw_meter_record(const char *name, uint64_t ns)
{
    struct target target = target_of(name, SW_METER_SPAN);
    if (SW_UNLIKELY(!target.share))
        return;
    if (SW_UNLIKELY((int64_t)ns < 0))
        sw_meter_refuse(SW_REFUSED_NEGATIVE, name);
    else
        add_span(target.share, RECENT_ID(target.recent), ns);
}

/* Reading the clock may take a system call, so spans are no longer timed once the agent is off. */
selfwatch_span sw_meter_begin(const char *name)
{
    struct target target = target_of(name, SW_METER_SPAN);
    if (SW_UNLIKELY(!target.share || is_off()))
        return (selfwatch_span){0, 0};
    return (selfwatch_span){sw_now(), RECENT_ID(target.recent) + 1};
}

void sw_meter_end(selfwatch_span span)
{
    uint64_t id = span.meter - 1;
    if (SW_UNLIKELY(id >= sw_meters_known() || sw_meter_type_of((uint32_t)id) != SW_METER_SPAN || is_off()))
        return;
    uint64_t now = sw_now();
    mark(&used);
    mark(&touched[id]);
    struct sw_meter_share *share = SW_LIKELY(sw_self->meters) ? sw_self->meters : find_share();
    if (SW_UNLIKELY(!share || now < span.began))
        sw_meter_refuse(share ? SW_REFUSED_NEGATIVE : SW_REFUSED_FULL, sw_meter_at((uint32_t)id)->name);
    else
        add_span(share, (uint32_t)id, now - span.began);
}

static void read_span(const struct sw_meter_share *share, uint32_t id, struct sw_meter_value *value)
{
    const struct span_share *span = &share->spans[id];
    /* No bucket above the worst is in use, and most threads never had this span. */
    uint32_t last = sw_span_bucket(SW_PEEK(span->worst_ns));
    for (uint32_t i = 0; i <= last; i++) {
        uint64_t count = __atomic_load_n(&span->buckets[i], __ATOMIC_ACQUIRE);
        value->buckets[i] += count;
        value->count += count;
    }
    value->total_ns += SW_PEEK(share->sums[id]);
    value->worst_ns = SW_MAX(value->worst_ns, SW_PEEK(span->worst_ns));
}

void sw_meter_read(uint32_t id, struct sw_meter_value *value)
{
    enum sw_meter_type type = sw_meter_type_of(id);
    memset(value, 0, sizeof *value);
    value->level = (union level){.bits = sw_meter_at(id)->level}.value;
    for (uint32_t i = 0, last = SW_MIN(atomic_load(&own_shares), MAX_OWN_SHARES); i <= last; i++) {
        const struct sw_meter_share *share = shares[i];
        if (share && type == SW_METER_COUNTER)
            value->count += SW_PEEK(share->sums[id]);
        else if (share && type == SW_METER_SPAN)
            read_span(share, id, value);
    }
}

bool sw_meter_concerns(uint32_t id, const struct sw_thread *thread)
{
    const struct sw_meter_share *share = SW_PEEK(thread->meters);
    if (!share)
        return shares[0] != NULL;
    /* The thread's first span may still be under way. */
    for (size_t i = 0; i < SW_COUNT_OF(share->recent); i++)
        if (SW_PEEK(share->recent[i]) && RECENT_ID(SW_PEEK(share->recent[i])) == id)
            return true;
    return SW_PEEK(share->sums[id]) != 0;
}

void sw_meters_forked(void)
{
    if (used) {
        used = false;
        for (uint32_t id = 0, known = sw_meters_known(); id < known; id++)
            atomic_store_explicit(&touched[id], false, memory_order_relaxed);
    }
    sw_meter_names_forked();
    for (uint32_t i = 0, last = SW_MIN(atomic_load(&own_shares), MAX_OWN_SHARES); i <= last; i++)
        if (shares[i] &&
            SW_SYSCALL(madvise, atomic_load(&shares[i]), sizeof(struct sw_meter_share), MADV_DONTNEED) < 0)
            memset(shares[i], 0, sizeof(struct sw_meter_share));
}
