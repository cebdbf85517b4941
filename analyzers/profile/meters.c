#include "analyzers/profile/meters.h"

#include <math.h>
#include <stdlib.h>

/* A number of any sign and size: 1,200, -2.5, 0.004 */
static struct sw_words format_level(double level)
{
    struct sw_words words;
    if (fabs(level) >= 1000 && fabs(level) < 1e15)
        return sw_format_count(level);
    snprintf(words.text, sizeof words.text, "%.4g", level + 0.0);
    return words;
}

json_t *sw_level_json(double level)
{
    return level == round(level) ? sw_json_number(level) : json_real(level);
}

char *sw_meter_count_words(enum sw_meter_type type, const struct sw_meter_value *value, double rate)
{
    struct sw_words amount = rate < 10 ? format_level(round(rate * 100) / 100) : sw_format_count(rate);
    return sw_format(rate > 0 ? "%s%s, now %s/s" : "%s%s", sw_format_count((double)value->count).text,
                     type == SW_METER_SPAN ? " ended" : "", amount.text);
}

char *sw_meter_words(enum sw_meter_type type, const struct sw_meter_value *value, double rate)
{
    if (type == SW_METER_GAUGE)
        return sw_copy_text(format_level(value->level).text);
    char *count = sw_meter_count_words(type, value, rate);
    if (type != SW_METER_SPAN || !value->count)
        return count;
    struct sw_words worst = sw_format_duration((double)value->worst_ns);
    char *words = value->count == 1
                      ? sw_format("%s; took %s", count, worst.text)
                      : sw_format("%s; mean %s, p50 about %s, p99 about %s, worst %s", count,
                                  sw_format_duration(sw_span_mean(value)).text,
                                  sw_format_duration(sw_span_quantile(value, 0.5)).text,
                                  sw_format_duration(sw_span_quantile(value, 0.99)).text, worst.text);
    free(count);
    return words;
}

/* A double would round a large count. */
static json_t *count_json(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static json_t *span_json(const struct sw_meter_value *value)
{
    json_t *span = json_pack(
        "{so so so so}", "count", count_json(value->count), "total_ns", count_json(value->total_ns),
        "mean_ns", sw_json_number(round(sw_span_mean(value))), "worst_ns", count_json(value->worst_ns));
    json_t *estimates = sw_json_object_at(span, "estimated_ns");
    for (size_t i = 0; i < SW_SPAN_QUANTILES; i++)
        sw_json_set_number(estimates, sw_span_quantiles[i].name,
                           round(sw_span_quantile(value, sw_span_quantiles[i].share)));
    json_t *histogram = sw_json_array_at(span, "histogram");
    for (uint32_t i = 0; i < SW_SPAN_BUCKETS; i++)
        if (value->buckets[i])
            json_array_append_new(
                histogram,
                json_pack("{so so? so}", "from_ns", count_json(sw_span_bucket_floor(i)), "below_ns",
                          i + 1 < SW_SPAN_BUCKETS ? count_json(sw_span_bucket_floor(i + 1)) : NULL, "count",
                          count_json(value->buckets[i])));
    return span;
}

json_t *sw_meter_json(enum sw_meter_type type, const struct sw_meter_value *value)
{
    json_t *meter = json_pack("{ss}", "type", sw_meter_types[type]);
    if (type == SW_METER_SPAN)
        json_object_update_new(meter, span_json(value));
    else
        json_object_set_new(meter, "value",
                            type == SW_METER_GAUGE ? sw_level_json(value->level) : count_json(value->count));
    return meter;
}

json_t *sw_meters_json(const struct sw_recording *recording)
{
    json_t *meters = recording->meters.list.count ? json_object() : NULL;
    SW_EACH(meter, &recording->meters.list) {
        json_t *entry = sw_meter_json(meter->type, &meter->latest);
        if (meter->type == SW_METER_GAUGE)
            json_object_set_new(entry, "peak", sw_level_json(meter->peak));
        json_object_set_new(meters, meter->name, entry);
    }
    return meters;
}
