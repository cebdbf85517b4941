/* Publishes to the program what only the watcher knows of its counters. Context: watcher. */
#include <string.h>

#include "agent/core/program/readings.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/totals/counters.h"
#include "agent/watch/totals/meters.h"

static void take_meter(void *context, uint32_t id, const struct sw_meter_value *between, double seconds)
{
    struct sw_published_counters *draft = context;
    double count = (double)between->count;
    draft->meters[id] =
        (struct sw_meter_figures){.rate = seconds > 0 ? count / seconds : 0,
                                  .span = {[SW_SPAN_MEAN] = count > 0 ? (double)between->total_ns / count : 0,
                                           [SW_SPAN_WORST] = sw_span_quantile(between, 1),
                                           [SW_SPAN_P50] = sw_span_quantile(between, 0.5),
                                           [SW_SPAN_P90] = sw_span_quantile(between, 0.9),
                                           [SW_SPAN_P99] = sw_span_quantile(between, 0.99)}};
    draft->meter_count = id + 1;
}

static void publish(const struct sw_watcher_tick *tick)
{
    const struct sw_reading *before = tick->before, *now = tick->reading;
    struct sw_published_counters *draft = sw_published_draft();
    draft->values_ns = now->time_ns;
    memcpy(draft->values, now->value, sizeof draft->values);
    if (before) {
        draft->rates_ns = now->time_ns;
        for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
            draft->rates[counter] = sw_counter_rate(before, now, counter);
        sw_meters_visit_interval(take_meter, draft);
    }
    sw_published_publish();
}

const struct sw_feature sw_feature_published_counters = {
    .reset = sw_published_forget, .interval = publish, .checkpoint = publish};
