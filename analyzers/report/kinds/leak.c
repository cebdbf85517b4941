/* A leak: which allocation sites keep gaining memory, as opposed to holding much or churning. */
#include <stdlib.h>

#include "analyzers/report/heap_series.h"
#include "analyzers/report/sections.h"

#define SITES_SHOWN 5
#define HOLDERS_SHOWN 3
#define MAX_CULPRITS 20
#define SMALLEST_HOLDER 0.05 /* of the heap */

/* A slow leak reads better by the hour. */
static struct sw_words pace(const struct sw_heap_series *series, double bytes)
{
    double rate = sw_heap_series_rate(series, bytes);
    if (rate >= 1024 * 10)
        return sw_format_rate(rate, SW_UNIT_BYTES);
    struct sw_words words;
    snprintf(words.text, sizeof words.text, "%.30s an hour", sw_format_size(rate * 3600).text);
    return words;
}

static void summarise(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    const struct sw_blame *blame = &diagnosis->blame;
    if (!blame->function) {
        diagnosis->summary =
            sw_copy_text(series->count < 2 ? "memory grew, but there are no snapshots to compare"
                                           : "memory grew, but no call stack gained more than "
                                             "the sampling error between the snapshots");
        return;
    }
    struct sw_heap_gain gain = sw_heap_series_gain(series, blame->function);
    char *place = sw_blame_place(blame);
    bool over = sw_incident_status(diagnosis->incident) != SW_STATUS_ONGOING;
    diagnosis->summary = sw_format(over ? "%s gained %s%s in %s, at %s, and the growth has since stopped"
                                        : "%s holds %s%s more than %s ago and grows by %s",
                                   place, series->exact ? "" : "about ", sw_format_size(gain.bytes).text,
                                   sw_format_duration(series->ns).text, pace(series, gain.bytes).text);
    free(place);
}

static void write_gain(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series, const char *label,
                       const struct sw_heap_gain *gain)
{
    fprintf(diagnosis->body, "  %-12s%s", label, sw_format_size(gain->bytes).text);
    if (!series->exact)
        fprintf(diagnosis->body, " +/- %s", sw_format_size(gain->error).text);
    fprintf(diagnosis->body, " in %s%s block%s, %s every interval\n", series->exact ? "" : "about ",
            sw_format_count(gain->blocks).text, gain->blocks == 1 ? "" : "s",
            gain->every_interval ? "growing in" : "but not in");
}

static void write_lead(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    sw_write_blame(diagnosis);
    if (diagnosis->blame.function) {
        struct sw_heap_gain gain = sw_heap_series_gain(series, diagnosis->blame.function);
        write_gain(diagnosis, series, "gained", &gain);
    }
    struct sw_heap_gain all = sw_heap_series_gain(series, NULL);
    sw_text_line(diagnosis->body,
                 "  evidence    %zu snapshot%s over %s, in which the whole heap gained %s; %s", series->count,
                 sw_plural(series->count), sw_format_duration(series->ns).text,
                 sw_format_size(all.bytes).text,
                 series->exact ? "every block was recorded" : "sizes are estimates from a sample");
    json_t *heap = sw_json_object_at(diagnosis->details, "heap");
    sw_json_set_number(heap, "snapshots", (double)series->count);
    sw_json_set_number(heap, "seconds", series->ns / 1e9);
    sw_json_set_number(heap, "gained_bytes", all.bytes);
    sw_json_set_number(heap, "error", all.error);
    json_object_set_new(heap, "estimated", json_boolean(!series->exact));
}

static void add_culprit(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                        const struct sw_heap_site *site)
{
    size_t last = series->count - 1;
    json_t *culprit = sw_add_culprit(diagnosis, site->trace, site->gain.bytes);
    sw_json_set_number(culprit, "error", site->gain.error);
    sw_json_set_number(culprit, "blocks", site->gain.blocks);
    sw_json_set_number(culprit, "bytes_per_second", sw_heap_series_rate(series, site->gain.bytes));
    json_object_set_new(culprit, "every_interval", json_boolean(site->gain.every_interval));
    sw_json_set_number(culprit, "live_bytes", site->levels[last].bytes);
    sw_json_set_number(culprit, "usual_size", (double)site->blocks[last].usual_size);
    sw_json_set_number(culprit, "median_age_ns", (double)site->blocks[last].median_age_ns);
    sw_json_set_number(culprit, "oldest_age_ns", (double)site->blocks[last].oldest_age_ns);
}

static void write_site(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                       const struct sw_heap_site *site)
{
    const struct sw_heap_blocks *blocks = &site->blocks[series->count - 1];
    char *stack = sw_trace_own_text(site->trace, SW_FRAMES_SHOWN);
    sw_text_line(diagnosis->body, "  %5s  %s",
                 sw_format_percent(site->gain.bytes / diagnosis->profile.total).text, stack);
    free(stack);
    sw_text_line(diagnosis->body, "         +%s at %s; holds %s, in blocks of usually %s, %s old (oldest %s)",
                 sw_format_size(site->gain.bytes).text, pace(series, site->gain.bytes).text,
                 sw_format_size(site->levels[series->count - 1].bytes).text,
                 sw_format_size((double)blocks->usual_size).text,
                 sw_format_duration((double)blocks->median_age_ns).text,
                 sw_format_duration((double)blocks->oldest_age_ns).text);
}

static void write_growing_sites(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    size_t count = 0;
    SW_EACH(site, &series->sites) {
        if (!site->growing)
            continue;
        if (count == 0)
            sw_write_heading(diagnosis, "Growing sites");
        if (count < SITES_SHOWN)
            write_site(diagnosis, series, site);
        if (count < MAX_CULPRITS)
            add_culprit(diagnosis, series, site);
        count++;
    }
    if (count > SITES_SHOWN)
        sw_text_line(diagnosis->body, "         and %zu more, in heap.diff", count - SITES_SHOWN);
}

/* What a heap profile alone would have blamed. */
static void write_other_holders(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    struct sw_profile others = {0};
    double live = 0;
    SW_EACH(site, &series->sites) {
        double held = site->levels[series->count - 1].bytes;
        live += held;
        if (!site->growing)
            sw_profile_add(&others, site->trace, held);
    }
    sw_weighted_list top = sw_profile_top_stacks(&others, true);
    for (size_t i = 0; i < top.count && i < HOLDERS_SHOWN && top.items[i].value >= SMALLEST_HOLDER * live;
         i++) {
        if (i == 0)
            sw_write_heading(diagnosis, "Large, but not growing steadily");
        char *stack = sw_trace_own_text(top.items[i].trace, SW_FRAMES_SHOWN);
        sw_text_line(diagnosis->body, "  %8s  %s", sw_format_size(top.items[i].value).text, stack);
        free(stack);
    }
    free(top.items);
    sw_profile_free(&others);
}

void sw_diagnose_leak(struct sw_diagnosis *diagnosis)
{
    struct sw_heap_series series;
    struct sw_profile *gains = &diagnosis->profile;
    diagnosis->title = "LEAK";
    gains->unit = SW_UNIT_BYTES;
    sw_heap_series_read(&series, &diagnosis->tracer, diagnosis->recording, diagnosis->incident);
    SW_EACH(site, &series.sites)
        if (site->growing)
            sw_profile_add(gains, site->trace, site->gain.bytes);
    sw_pass_over_allocation_wrappers(gains, &diagnosis->tracer, diagnosis->recording);
    diagnosis->blame = sw_blame_on(gains, sw_blame_choose(gains, &diagnosis->tracer));
    summarise(diagnosis, &series);

    write_lead(diagnosis, &series);
    write_growing_sites(diagnosis, &series);
    write_other_holders(diagnosis, &series);
    sw_write_counters(diagnosis);
    sw_heap_series_write(&series, diagnosis->files);
    sw_heap_series_free(&series);
}
