#include "agent/core/program/readings.h"

#include <string.h>

#include "agent/core/heap/heap_sampler.h"
#include "agent/core/program/meters.h"
#include "agent/core/threads/pauses.h"

/* The watcher writes the copy that is not current, so a reader never waits for it. */
static struct sw_published_counters copies[2];
static _Atomic uint64_t version;
static atomic_bool missed;

struct sw_published_counters *sw_published_draft(void)
{
    const struct sw_published_counters *current = &copies[version % 2];
    return memcpy(&copies[(version + 1) % 2], current,
                  offsetof(struct sw_published_counters, meters) +
                      current->meter_count * sizeof *current->meters);
}

void sw_published_publish(void)
{
    version++;
}

bool sw_published_is_missed(void)
{
    return missed && !version;
}

void sw_published_forget(void)
{
    if (version)
        memset(copies, 0, offsetof(struct sw_published_counters, meters));
    version = 0;
    missed = false;
}

void sw_sum_threads(uint64_t value[SW_COUNTER_COUNT])
{
    uint64_t live = -atomic_load(&sw_heap_freed_elsewhere);
    SW_EACH_THREAD(thread) {
        live += SW_PEEK(thread->totals.live_bytes);
        value[SW_COUNTER_ALLOC_CALLS] += SW_PEEK(thread->totals.alloc_calls);
        value[SW_COUNTER_ALLOC_BYTES] += sw_heap_bytes_allocated(thread);
        value[SW_COUNTER_LOCK_WAITS] += SW_PEEK(thread->totals.lock_waits);
        value[SW_COUNTER_IO_CALLS] += SW_PEEK(thread->totals.io_calls);
        value[SW_COUNTER_POLL_CALLS] += SW_PEEK(thread->totals.poll_calls);
        value[SW_COUNTER_READ_BYTES] += SW_PEEK(thread->totals.read_bytes);
        value[SW_COUNTER_WRITE_BYTES] += SW_PEEK(thread->totals.write_bytes);
    }
    value[SW_COUNTER_IO_CALLS] += value[SW_COUNTER_POLL_CALLS];
    /* A block may be freed by one thread between the readings of two. */
    value[SW_COUNTER_LIVE_BYTES] = (int64_t)live > 0 ? live : 0;
}

static bool is_sum_over_threads(enum sw_counter counter)
{
    return counter == SW_COUNTER_LIVE_BYTES || counter == SW_COUNTER_ALLOC_CALLS ||
           counter == SW_COUNTER_ALLOC_BYTES || counter == SW_COUNTER_LOCK_WAITS ||
           counter == SW_COUNTER_IO_CALLS || counter == SW_COUNTER_READ_BYTES ||
           counter == SW_COUNTER_WRITE_BYTES || counter == SW_COUNTER_POLL_CALLS;
}

static uint64_t age_of(uint64_t time_ns)
{
    return time_ns ? sw_now() - time_ns : SELFWATCH_NEVER;
}

static bool read_counter(const struct sw_published_counters *published, enum sw_counter counter,
                         selfwatch_reading *reading)
{
    uint64_t values[SW_COUNTER_COUNT] = {0};
    if (sw_counters[counter].type == SW_TOTAL) {
        reading->rate = published->rates[counter];
        reading->rate_age_ns = age_of(published->rates_ns);
    }
    if (is_sum_over_threads(counter)) {
        sw_sum_threads(values);
    } else if (counter == SW_COUNTER_PAUSE_NS) {
        values[counter] = sw_pauses_total_ns();
    } else if (published->values_ns) {
        values[counter] = published->values[counter];
        reading->value_age_ns = age_of(published->values_ns);
    } else {
        if (!atomic_exchange(&missed, true))
            sw_wake_watcher();
        return false;
    }
    reading->value = (double)values[counter];
    return true;
}

static bool read_meter(const struct sw_published_counters *published, uint32_t id, selfwatch_reading *reading)
{
    struct sw_meter_value value;
    sw_meter_read(id, &value);
    bool is_gauge = sw_meter_type_of(id) == SW_METER_GAUGE;
    reading->value = is_gauge ? value.level : (double)value.count;
    if (!is_gauge && id < published->meter_count) {
        reading->rate = published->meters[id].rate;
        reading->rate_age_ns = age_of(published->rates_ns);
    }
    return true;
}

static bool read_span(const struct sw_published_counters *published, uint32_t id, const char *part,
                      selfwatch_reading *reading)
{
    static const char *const parts[SW_SPAN_FIGURES] = {"mean", "worst", "p50", "p90", "p99"};
    if (strcmp(part, "count") == 0)
        return read_meter(published, id, reading);
    for (size_t figure = 0; figure < SW_SPAN_FIGURES && id < published->meter_count; figure++)
        if (strcmp(part, parts[figure]) == 0) {
            reading->value = published->meters[id].span[figure];
            reading->value_age_ns = age_of(published->rates_ns);
            return true;
        }
    return false;
}

static bool read_from(const struct sw_published_counters *published, const char *name,
                      selfwatch_reading *reading)
{
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
        if (strcmp(name, sw_counters[counter].name) == 0)
            return read_counter(published, counter, reading);
    const char *part;
    uint32_t id = sw_meter_find_part(name, &part);
    if (id == SW_NO_METER)
        return false;
    return sw_meter_type_of(id) == SW_METER_SPAN ? read_span(published, id, part, reading)
                                                 : read_meter(published, id, reading);
}

bool sw_read_own(const char *name, selfwatch_reading *reading)
{
    for (;;) {
        uint64_t before = version;
        selfwatch_reading found = {.rate_age_ns = SELFWATCH_NEVER};
        if (!read_from(&copies[before % 2], name, &found))
            return false;
        atomic_thread_fence(memory_order_acquire);
        if (version == before) {
            *reading = found;
            return true;
        }
    }
}
