#include "agent/core/heap_sampler.h"
#include "agent/watch/cases.h"
#include "agent/watch/snapshot.h"
#include "analyzers/detect/leak_verdict.h"
#include "analyzers/detect/trend.h"

#define MOST_SNAPSHOTS 16
/* A gap must be long enough for this many new samples, or chance would decide. */
#define SAMPLES_PER_GAP 12

struct leak {
    struct sw_trend trend;
    struct sw_snapshot snapshots[MOST_SNAPSHOTS];
    uint32_t taken, doubts;
    uint64_t gap_ns, last_rising_ns, rise_ns;
};

static void take_snapshot(struct sw_case *self, const struct sw_reading *latest)
{
    struct leak *leak = self->state;
    sw_snapshot_take(&leak->snapshots[leak->taken],
                     leak->taken ? leak->snapshots[leak->taken - 1].time_ns : 0, latest);
    self->due_ns = leak->snapshots[leak->taken++].time_ns + leak->gap_ns;
}

static void conclude(struct sw_case *self)
{
    struct leak *leak = self->state;
    struct sw_leak_snapshot series[MOST_SNAPSHOTS];
    for (uint32_t i = 0; i < leak->taken; i++) {
        const struct sw_snapshot *snapshot = &leak->snapshots[i];
        series[i] =
            (struct sw_leak_snapshot){snapshot->time_ns, SW_BUFFER_ITEMS(&snapshot->rows, struct sw_heap_row),
                                      SW_BUFFER_COUNT(&snapshot->rows, struct sw_heap_row)};
    }
    enum sw_leak_verdict verdict = sw_judge_leak(series, leak->taken);
    leak->doubts = verdict == SW_LEAK_UNSURE ? SW_MIN(leak->doubts + 1, 6U) : 0;
    for (uint32_t i = 0; i < leak->taken; i++) {
        if (verdict == SW_LEAK_CONFIRMED)
            sw_snapshot_write(&leak->snapshots[i], self->number, i + 1, 0);
        sw_snapshot_free(&leak->snapshots[i]);
    }
    leak->taken = 0;
    if (verdict == SW_LEAK_CONFIRMED)
        sw_case_report(self, 0);
    else
        sw_case_drop(self);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    take_snapshot(self, latest);
    if (((struct leak *)self->state)->taken == sw_agent.settings.leak_snapshots)
        conclude(self);
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    (void)before;
    struct leak *leak = self->state;
    const struct sw_settings *settings = &sw_agent.settings;
    sw_trend_add(&leak->trend, now->time_ns,
                 (double)(now->value[SW_COUNTER_LIVE_BYTES] + now->value[SW_COUNTER_MAPPED_BYTES]));
    struct sw_rise rise;
    self->threshold = (double)settings->leak_growth;
    self->rising = sw_trend_rising(&leak->trend, self->threshold, settings->leak_for, &rise);
    if (!self->rising) {
        self->value = 0;
        if (!self->capturing && now->time_ns - leak->last_rising_ns > leak->rise_ns) {
            leak->doubts = 0;
            sw_case_close(self, SW_PHASE_LEVELLED_OFF);
        }
        return;
    }
    self->value = rise.to.level - rise.from.level;
    leak->last_rising_ns = now->time_ns;
    leak->rise_ns = rise.to.time_ns - rise.from.time_ns;
    if (!sw_case_may_open(self))
        return;
    uint64_t enough_ns =
        (uint64_t)((double)leak->rise_ns * SAMPLES_PER_GAP * (double)sw_heap_gap() / self->value);
    leak->gap_ns = SW_MAX(settings->leak_gap, SW_MAX(enough_ns, leak->rise_ns / 4)) << leak->doubts;
    sw_case_open(self, SW_COUNTER_LIVE_BYTES, rise.from.time_ns);
    take_snapshot(self, now);
}

const struct sw_rule sw_rule_leak = {
    .state_size = sizeof(struct leak),
    .unit = SW_UNIT_BYTES,
    .judge = judge,
    .due = due,
};
