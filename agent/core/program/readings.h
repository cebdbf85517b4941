/* The counters and meters as the program itself reads them. */
#pragma once
#include "agent/abi/counters.h"
#include "agent/abi/meters.h"
#include "agent/api/selfwatch.h"
#include "agent/core/base/base.h"

enum sw_span_figure { SW_SPAN_MEAN, SW_SPAN_WORST, SW_SPAN_P50, SW_SPAN_P90, SW_SPAN_P99, SW_SPAN_FIGURES };

/* What only the watcher knows. A time of 0 means not yet. */
struct sw_published_counters {
    uint64_t values_ns, rates_ns;
    uint64_t values[SW_COUNTER_COUNT];
    double rates[SW_COUNTER_COUNT];
    uint32_t meter_count;
    struct sw_meter_figures {
        double rate, span[SW_SPAN_FIGURES];
    } meters[SW_MAX_METERS];
};

/* Context: watcher. The draft starts as a copy of what was last published. */
struct sw_published_counters *sw_published_draft(void);
void sw_published_publish(void);

/* Context: watcher. Whether the program has asked for a value before there was any. */
bool sw_published_is_missed(void);

/* Context: hook. For a new process. */
void sw_published_forget(void);

/* Context: signal. Adds the counters that are plain sums over the threads. */
void sw_sum_threads(uint64_t value[SW_COUNTER_COUNT]);

/* Context: signal. The call of selfwatch.h. Never waits. */
bool sw_read_own(const char *name, selfwatch_reading *reading);
