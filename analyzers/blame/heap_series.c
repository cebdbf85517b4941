#include "analyzers/blame/heap_series.h"

#include <math.h>
#include <stdlib.h>

#define MAX_GROUPS 8
/* Among many functions, one or two pass the usual test by chance; so a group's gain must be clearer. */
#define GROUP_MARGIN 1.5
/* Sites that grew in steps count only if those that grew in every interval are under this part of both. */
#define STEADY_ENOUGH 0.25
/* Blocks that piled up evenly have a median age of half the oldest's, give or take this part of the oldest's.
 */
#define EVEN_AGES 0.2
/* Sites that keep their blocks see the oldest age by at least this part of the time between snapshots. */
#define KEPT_AGING 0.9

static const struct {
    const char *word, *phrase;
} sources[] = {
    [SW_FROM_MALLOC] = {"malloc", "malloc"},
    [SW_FROM_MMAP] = {"mmap", "anonymous mmap, not malloc"},
    [SW_FROM_BRK] = {"brk", "brk, not malloc"},
    {"other", "a source that needs a newer selfwatch"},
};

const char *sw_source_word(enum sw_memory_source source)
{
    return sources[source].word;
}

const char *sw_source_phrase(enum sw_memory_source source)
{
    return sources[source].phrase;
}

static double sane_variance(double stored)
{
    return stored > 0 && stored < 1e40 ? stored : 0;
}

static void add_row(struct sw_heap_site *site, size_t snapshot, const struct sw_heap_row *row)
{
    struct sw_heap_blocks *blocks = &site->blocks[snapshot];
    if ((double)row->bytes > site->levels[snapshot].bytes) {
        blocks->usual_size = row->usual_size;
        blocks->median_age_ns = row->median_age_ns;
    }
    if (row->oldest_age_ns > blocks->oldest_age_ns)
        blocks->oldest_age_ns = row->oldest_age_ns;
    struct sw_heap_level level = {(double)row->bytes, (double)row->blocks, sane_variance(row->variance),
                                  sane_variance(row->new_variance)};
    sw_heap_level_add(&site->levels[snapshot], &level);
}

static void line_up(struct sw_heap_series *series, struct sw_tracer *tracer)
{
    struct sw_map by_trace = {0};
    for (size_t snapshot = 0; snapshot < series->count; snapshot++) {
        const struct sw_heap_row *rows = series->snapshots[snapshot]->rows;
        for (size_t i = 0; i < series->snapshots[snapshot]->row_count; i++) {
            const struct sw_trace *trace = sw_trace_of(tracer, series->recording, rows[i].stack);
            uint32_t source =
                rows[i].source < SW_COUNT_OF(sources) ? rows[i].source : SW_COUNT_OF(sources) - 1;
            uint64_t *place = sw_map_at(&by_trace, trace->index * SW_COUNT_OF(sources) + source);
            if (!*place) {
                *SW_PUSH(&series->sites) =
                    (struct sw_heap_site){.trace = trace,
                                          .source = source,
                                          .levels = sw_alloc(series->count, sizeof(struct sw_heap_level)),
                                          .blocks = sw_alloc(series->count, sizeof(struct sw_heap_blocks))};
                *place = series->sites.count;
            }
            add_row(&series->sites.items[*place - 1], snapshot, &rows[i]);
        }
    }
    sw_map_free(&by_trace);
}

static void add_levels(struct sw_heap_level *sums, const struct sw_heap_site *site, size_t count)
{
    for (size_t snapshot = 0; snapshot < count; snapshot++)
        sw_heap_level_add(&sums[snapshot], &site->levels[snapshot]);
}

/* The function under which the sites not yet explained most clearly grew in every interval, or NULL. A group
 * does not count if half of its gain is that of one site, which by itself was seen not to grow steadily. */
static const struct sw_function *clearest_group(const struct sw_heap_series *series,
                                                const struct sw_tracer *tracer, const bool *explained)
{
    size_t functions = tracer->functions.count;
    SW_AUTO_FREE struct sw_heap_level *sums = sw_alloc(functions * series->count, sizeof *sums);
    SW_AUTO_FREE size_t *last_site = sw_alloc(functions, sizeof *last_site);
    SW_AUTO_FREE double *largest_unsteady = sw_alloc(functions, sizeof *largest_unsteady);
    for (size_t i = 0; i < series->sites.count; i++) {
        const struct sw_heap_site *site = &series->sites.items[i];
        for (size_t depth = 0; !explained[i] && depth < site->trace->depth; depth++) {
            size_t function = site->trace->frames[depth].function->index;
            if (last_site[function] != i + 1)
                add_levels(&sums[function * series->count], site, series->count);
            last_site[function] = i + 1;
            if (site->gain.trend != SW_TREND_LEVEL)
                largest_unsteady[function] = fmax(largest_unsteady[function], site->gain.bytes);
        }
    }
    const struct sw_function *best = NULL;
    double best_margin = GROUP_MARGIN;
    for (size_t function = 0; function < functions; function++) {
        struct sw_heap_gain gain = sw_heap_diff(&sums[function * series->count], series->count);
        double margin = gain.bytes / (gain.error + 1);
        if (gain.trend == SW_TREND_GROWING && margin > best_margin &&
            largest_unsteady[function] < gain.bytes / 2 && !tracer->functions.items[function]->passed_over) {
            best = tracer->functions.items[function];
            best_margin = margin;
        }
    }
    return best;
}

/* A leak spread over many stacks may show in none of them alone. */
static void find_growing_groups(struct sw_heap_series *series, const struct sw_tracer *tracer)
{
    bool *explained = sw_alloc(series->sites.count, sizeof *explained);
    for (size_t i = 0; i < series->sites.count; i++)
        explained[i] = series->sites.items[i].growing;
    const struct sw_function *group = NULL;
    for (int round = 0; round < MAX_GROUPS && (group = clearest_group(series, tracer, explained)); round++) {
        for (size_t i = 0; i < series->sites.count; i++) {
            struct sw_heap_site *site = &series->sites.items[i];
            if (explained[i] || sw_trace_find(site->trace, group) == site->trace->depth)
                continue;
            explained[i] = true;
            site->grouped = !site->trace->suppressed;
            site->growing = site->gain.bytes > 0;
        }
    }
    free(explained);
}

static double gain_so_far(const struct sw_heap_series *series)
{
    double sum = 0;
    SW_EACH(site, &series->sites)
        sum += site->growing ? site->gain.bytes : 0;
    return sum;
}

static void admit(struct sw_heap_series *series, enum sw_heap_trend trend)
{
    SW_EACH(site, &series->sites)
        site->growing |= site->gain.trend == trend;
}

static void find_growing_sites(struct sw_heap_series *series, const struct sw_tracer *tracer)
{
    admit(series, SW_TREND_GROWING);
    find_growing_groups(series, tracer);
    double steady = gain_so_far(series);
    double stepped = 0;
    SW_EACH(site, &series->sites)
        stepped += !site->growing && site->gain.trend == SW_TREND_STEPPED ? site->gain.bytes : 0;
    if (steady < STEADY_ENOUGH * (steady + stepped))
        admit(series, SW_TREND_STEPPED);
    if (gain_so_far(series) == 0)
        admit(series, SW_TREND_ERRATIC);
}

static int largest_gain_first(const void *left, const void *right)
{
    const struct sw_heap_site *a = left;
    const struct sw_heap_site *b = right;
    int order = SW_COMPARE(b->gain.bytes, a->gain.bytes);
    return order ? order : SW_COMPARE(a->trace->index, b->trace->index);
}

void sw_heap_series_read(struct sw_heap_series *series, struct sw_tracer *tracer,
                         const struct sw_recording *recording, const struct sw_incident *incident)
{
    *series = (struct sw_heap_series){.recording = recording, .exact = true};
    const struct sw_evidence *snapshot = NULL;
    while (series->count < SW_MAX_SNAPSHOTS &&
           (snapshot = sw_incident_evidence(incident, SW_RECORD_HEAP, snapshot))) {
        series->snapshots[series->count++] = snapshot;
        series->exact &= ((const struct sw_heap_head *)snapshot->head)->sample_bytes == 0;
        series->ns = fmax(0, (double)snapshot->time_ns - (double)series->snapshots[0]->time_ns);
    }
    line_up(series, tracer);
    SW_EACH(site, &series->sites)
        site->gain = sw_heap_diff(site->levels, series->count);
    SW_SORT(&series->sites, largest_gain_first);
    find_growing_sites(series, tracer);
}

void sw_heap_series_read_last(struct sw_heap_series *series, struct sw_tracer *tracer,
                              const struct sw_recording *recording)
{
    const struct sw_heap_head *head = recording->heap.head;
    *series = (struct sw_heap_series){.recording = recording,
                                      .snapshots = {&recording->heap},
                                      .count = 1,
                                      .exact = head->sample_bytes == 0};
    line_up(series, tracer);
}

void sw_heap_series_free(struct sw_heap_series *series)
{
    SW_EACH(site, &series->sites) {
        free(site->levels);
        free(site->blocks);
    }
    free(series->sites.items);
}

double sw_heap_series_rate(const struct sw_heap_series *series, double bytes)
{
    return series->ns > 0 ? bytes * 1e9 / series->ns : 0;
}

struct sw_heap_gain sw_heap_series_gain(const struct sw_heap_series *series,
                                        const struct sw_function *function)
{
    struct sw_heap_level sums[SW_MAX_SNAPSHOTS] = {0};
    SW_EACH(site, &series->sites)
        if (!function ||
            ((site->growing || site->grouped) && sw_trace_find(site->trace, function) < site->trace->depth))
            add_levels(sums, site, series->count);
    return sw_heap_diff(sums, series->count);
}

struct sw_heap_pace sw_heap_series_pace(const struct sw_heap_series *series,
                                        bool (*takes)(const struct sw_heap_site *site, const void *context),
                                        const void *context)
{
    struct sw_heap_level sums[SW_MAX_SNAPSHOTS] = {0};
    size_t last = series->count - 1;
    double oldest = 0, oldest_before = 0, byte_ages = 0;
    bool from_malloc = true;
    SW_EACH(site, &series->sites) {
        if (!(site->growing || site->grouped) || !takes(site, context))
            continue;
        add_levels(sums, site, series->count);
        oldest = fmax(oldest, (double)site->blocks[last].oldest_age_ns);
        oldest_before = fmax(oldest_before, (double)site->blocks[0].oldest_age_ns);
        byte_ages += site->levels[last].bytes * (double)site->blocks[last].median_age_ns;
        from_malloc &= site->source == SW_FROM_MALLOC;
    }
    double held = sums[last].bytes, gained = sw_heap_diff(sums, series->count).bytes;
    struct sw_heap_pace pace = {held, 2 * sqrt(sums[last].variance), sw_heap_series_rate(series, gained),
                                series->ns};
    /* A mapping grows by being touched, so its age says nothing of its pace. */
    if (from_malloc && held > 0 && oldest > series->ns && oldest - oldest_before >= KEPT_AGING * series->ns &&
        fabs(byte_ages / held / oldest - 0.5) <= EVEN_AGES) {
        pace.bytes_per_second = held * 1e9 / oldest;
        pace.ns = oldest;
    }
    return pace;
}

void sw_heap_series_add_held(const struct sw_heap_series *series, struct sw_profile *profile)
{
    SW_EACH(site, &series->sites)
        sw_profile_add(profile, site->trace, site->levels[series->count - 1].bytes);
}
