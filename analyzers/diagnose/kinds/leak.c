/* A leak: which allocation sites keep gaining memory, as opposed to holding much or churning. */
#include <stdlib.h>

#include "analyzers/blame/heap_series.h"
#include "analyzers/blame/siblings.h"
#include "analyzers/diagnose/resident.h"
#include "analyzers/diagnose/sections.h"

#define SITES_SHOWN 5
#define HOLDERS_SHOWN 3
#define MAX_CULPRITS 20
#define MIN_HOLDER 0.05 /* of the heap */

/* A slow leak reads better by the hour. */
static struct sw_words rate_text(double rate)
{
    if (rate >= 1024 * 10)
        return sw_format_rate(rate, SW_UNIT_BYTES);
    struct sw_words words;
    snprintf(words.text, sizeof words.text, "%.30s an hour", sw_format_size(rate * 3600).text);
    return words;
}

/* The site of a stack; there must be one. */
static const struct sw_heap_site *site_of(const struct sw_heap_series *series, const struct sw_trace *trace)
{
    const struct sw_heap_site *site = series->sites.items;
    while (site->trace != trace)
        site++;
    return site;
}

static bool passed_the_limit(const struct sw_diagnosis *diagnosis)
{
    unsigned counter = diagnosis->incident->head.counter;
    return counter == SW_COUNTER_CGROUP_BYTES || counter == SW_COUNTER_RESIDENT_BYTES;
}

static bool is_under(const struct sw_heap_site *site, const void *function)
{
    return sw_trace_find(site->trace, function) < site->trace->depth;
}

/* All zeros unless growth is blamed on a function. */
static struct sw_heap_pace blamed_pace(const struct sw_diagnosis *diagnosis)
{
    const struct sw_function *function = diagnosis->blame.function;
    return function ? sw_heap_series_pace(&diagnosis->heap, is_under, function) : (struct sw_heap_pace){0};
}

/* Once the process has ended, its last snapshot may show that the growth went on. Returns whether it does. */
static bool extend_to_the_end(struct sw_diagnosis *diagnosis, struct sw_heap_pace *pace)
{
    const struct sw_heap_series *series = &diagnosis->heap;
    const struct sw_evidence *last = &diagnosis->recording->heap;
    double later_ns = (double)last->time_ns - (double)series->snapshots[series->count - 1]->time_ns;
    if (!sw_process_ended(diagnosis->recording) || !last->head || later_ns <= 0)
        return false;
    struct sw_heap_series end;
    sw_heap_series_read_last(&end, &diagnosis->tracer, diagnosis->recording);
    double held = 0;
    SW_EACH(site, &end.sites)
        held += is_under(site, diagnosis->blame.function) ? site->levels[0].bytes : 0;
    SW_EACH(site, &series->sites)
        if (!site->growing && !site->grouped && is_under(site, diagnosis->blame.function))
            held -= site->levels[series->count - 1].bytes;
    bool usable = held > pace->held && !sw_exceeds_resident(&end, held - pace->held_error);
    sw_heap_series_free(&end);
    if (usable && diagnosis->status == SW_STATUS_ONGOING) {
        double gained = pace->bytes_per_second * pace->ns / 1e9 + held - pace->held;
        pace->ns += later_ns;
        pace->bytes_per_second = gained * 1e9 / pace->ns;
    }
    pace->held = usable ? held : pace->held;
    return usable;
}

static const char *outcome(const struct sw_diagnosis *diagnosis)
{
    if (diagnosis->status == SW_STATUS_ONGOING)
        return sw_process_ended(diagnosis->recording) ? " until the process ended" : NULL;
    return diagnosis->status == SW_STATUS_ENDED && !passed_the_limit(diagnosis)
               ? ", and the growth stopped only when the work did"
               : ", and the growth has since stopped";
}

static void summarise_growth(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                             struct sw_heap_pace pace)
{
    enum sw_memory_source source = site_of(series, diagnosis->blame.trace)->source;
    SW_AUTO_FREE char *place = sw_blame_place(&diagnosis->blame);
    SW_AUTO_FREE char *how =
        source == SW_FROM_MALLOC ? sw_copy_text("") : sw_format(" (%s)", sw_source_phrase(source));
    const char *since = outcome(diagnosis);
    const char *excess = sw_exceeds_resident(series, pace.held) ? " (more than is resident)" : "";
    bool at_the_end = extend_to_the_end(diagnosis, &pace);
    diagnosis->summary = sw_format("%s %s %s%s%s%s and %s by %s%s%s", place, since ? "held" : "holds",
                                   series->exact ? "" : "about ", sw_format_size(pace.held).text,
                                   at_the_end ? " in the end"
                                   : since    ? " when captured"
                                              : "",
                                   at_the_end ? "" : excess, since ? "grew" : "grows",
                                   rate_text(pace.bytes_per_second).text, how, since ? since : "");
    if (passed_the_limit(diagnosis)) {
        const struct sw_incident_head *head = &diagnosis->incident->head;
        SW_AUTO_FREE char *growth = diagnosis->summary;
        diagnosis->summary =
            sw_format("%s; memory use of %s passed the limit of %s", growth, sw_format_size(head->value).text,
                      sw_format_size(head->threshold).text);
    }
}

static double resident_bytes(const struct sw_heap_series *series)
{
    return series->count ? (double)((const struct sw_heap_head *)series->snapshots[series->count - 1]->head)
                               ->resident_bytes
                         : 0;
}

/* With nothing growing, a holder is blamed only if the known sites hold most of what counts for the limit. */
static void summarise_limit(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    struct sw_profile *held = &diagnosis->profile;
    sw_heap_series_add_held(series, held);
    sw_pass_over_allocation_wrappers(held, &diagnosis->tracer, diagnosis->recording);
    if (held->total > head->value / 2)
        sw_choose_blame(diagnosis);
    bool blames = diagnosis->blame.function != NULL;
    const char *holder = sw_blamed_place(diagnosis, "what the program allocated");
    diagnosis->summary =
        sw_format("memory use of %s passed the limit of %s; %s %s %s%s, and no call stack was seen to grow",
                  sw_format_size(head->value).text, sw_format_size(head->threshold).text, holder,
                  blames ? "holds" : "comes to", series->exact ? "" : "about ",
                  sw_format_size(held->total * (blames ? diagnosis->blame.share : 1)).text);
}

static void summarise_no_growth(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    const char *finding = series->count < 2
                              ? "there are no snapshots to compare"
                              : "no call stack gained more than the sampling error between the snapshots";
    if (head->counter == SW_COUNTER_ANONYMOUS_BYTES && series->count)
        diagnosis->summary = sw_format("resident memory grew to %s, but %s",
                                       sw_format_size(resident_bytes(series)).text, finding);
    else
        diagnosis->summary = sw_format("memory grew, but %s", finding);
}

static void describe_blocks(struct sw_row *row, const struct sw_heap_series *series,
                            const struct sw_heap_site *site)
{
    const struct sw_heap_blocks *blocks = &site->blocks[series->count - 1];
    sw_extend_row(row, "usually %s and %s old (oldest %s), from %s",
                  sw_format_size((double)blocks->usual_size).text,
                  sw_format_duration((double)blocks->median_age_ns).text,
                  sw_format_duration((double)blocks->oldest_age_ns).text, sw_source_phrase(site->source));
}

static void describe_gain(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                          const struct sw_heap_gain *gain)
{
    struct sw_row *row = sw_add_fact(diagnosis, "gained", "%s", sw_format_size(gain->bytes).text);
    /* Mappings are weighed and not sampled, and one can grow by being touched. */
    bool sampled = !series->exact && gain->error >= 1;
    if (sampled)
        sw_extend_row(row, " +/- %s", sw_format_size(gain->error).text);
    if (gain->blocks >= 0.5)
        sw_extend_row(row, " in %s%s block%s", sampled ? "about " : "", sw_format_count(gain->blocks).text,
                      gain->blocks < 1.5 ? "" : "s");
    else
        sw_extend_row(row, " with no more blocks than before");
    sw_extend_row(row, " over %s", sw_format_duration(series->ns).text);
    sw_extend_row(row, ", %s every interval", gain->every_interval ? "growing in" : "but not in");
}

static void describe_pace(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                          const struct sw_heap_pace *pace)
{
    struct sw_row *row = sw_add_fact(diagnosis, "holds", "%s", sw_format_size(pace->held).text);
    if (!series->exact && pace->held_error >= 1)
        sw_extend_row(row, " +/- %s", sw_format_size(pace->held_error).text);
    sw_extend_row(row, " when captured; it grew by %s over %s, going by %s",
                  rate_text(pace->bytes_per_second).text, sw_format_duration(pace->ns).text,
                  pace->ns > series->ns ? "the ages of its blocks" : "the snapshots");
    json_t *json = sw_json_object_at(sw_json_object_at(diagnosis->details, "heap"), "blamed");
    sw_json_set_number(json, "live_bytes", pace->held);
    sw_json_set_number(json, "bytes_per_second", pace->bytes_per_second);
    sw_json_set_number(json, "seconds", pace->ns / 1e9);
}

static void add_facts(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                      const struct sw_heap_pace *pace)
{
    sw_add_blame(diagnosis);
    if (pace->held > 0)
        describe_pace(diagnosis, series, pace);
    if (diagnosis->blame.function) {
        struct sw_heap_gain gain = sw_heap_series_gain(series, diagnosis->blame.function);
        if (gain.bytes > 0)
            describe_gain(diagnosis, series, &gain);
        describe_blocks(sw_add_fact(diagnosis, "blocks", "%s", ""), series,
                        site_of(series, diagnosis->blame.trace));
    }
    struct sw_heap_gain all = sw_heap_series_gain(series, NULL);
    sw_add_fact(diagnosis, "evidence", "%zu snapshot%s over %s, in which the whole heap gained %s; %s",
                series->count, sw_plural(series->count), sw_format_duration(series->ns).text,
                sw_format_size(all.bytes).text,
                series->exact ? "every block was recorded" : "sizes are estimates from a sample");
    json_t *heap = sw_json_object_at(diagnosis->details, "heap");
    sw_json_set_number(heap, "snapshots", (double)series->count);
    sw_json_set_number(heap, "seconds", series->ns / 1e9);
    sw_json_set_number(heap, "gained_bytes", all.bytes);
    sw_json_set_number(heap, "error", all.error);
    json_object_set_new(heap, "estimated", json_boolean(!series->exact));
}

static bool is_member(const struct sw_heap_site *site, const void *members)
{
    return sw_map_get(members, site->trace->index);
}

/* Sibling stacks as one site, whose blocks are described by its heaviest stack. `levels` receives their sums,
 * and `rate` their growth in bytes per second. */
static struct sw_heap_site merge(const struct sw_heap_series *series, const struct sw_siblings *group,
                                 struct sw_heap_level *levels, double *rate)
{
    struct sw_map members = {0};
    SW_EACH(stack, &group->stacks)
        *sw_map_at(&members, stack->trace->index) = 1;
    SW_EACH(site, &series->sites)
        for (size_t i = 0; site->growing && sw_map_get(&members, site->trace->index) && i < series->count;
             i++)
            sw_heap_level_add(&levels[i], &site->levels[i]);
    *rate = sw_heap_series_pace(series, is_member, &members).bytes_per_second;
    sw_map_free(&members);
    struct sw_heap_site merged = *site_of(series, group->place.trace);
    merged.levels = levels;
    merged.gain = sw_heap_diff(levels, series->count);
    return merged;
}

static void add_culprit(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                        const struct sw_heap_site *site, size_t stacks, double rate)
{
    size_t last = series->count - 1;
    json_t *culprit = sw_add_culprit(diagnosis, site->trace, site->gain.bytes);
    sw_json_set_number(culprit, "stacks", (double)stacks);
    sw_json_set_number(culprit, "error", site->gain.error);
    sw_json_set_number(culprit, "blocks", site->gain.blocks);
    sw_json_set_number(culprit, "bytes_per_second", rate);
    json_object_set_new(culprit, "every_interval", json_boolean(site->gain.every_interval));
    sw_json_set_text(culprit, "source", sw_source_word(site->source));
    sw_json_set_number(culprit, "live_bytes", site->levels[last].bytes);
    sw_json_set_number(culprit, "usual_size", (double)site->blocks[last].usual_size);
    sw_json_set_number(culprit, "median_age_ns", (double)site->blocks[last].median_age_ns);
    sw_json_set_number(culprit, "oldest_age_ns", (double)site->blocks[last].oldest_age_ns);
}

static void describe_site(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                          const struct sw_heap_site *site, const struct sw_siblings *group, double rate)
{
    SW_AUTO_FREE char *stack = sw_trace_text(site->trace, group->place.depth, SW_FRAMES_SHOWN);
    sw_add_row(diagnosis, "%5s  %s", sw_format_percent(site->gain.bytes / diagnosis->profile.total).text,
               stack);
    struct sw_row *row =
        sw_add_row(diagnosis, "       +%s in %s; holds %s and grows by %s",
                   sw_format_size(site->gain.bytes).text, sw_format_duration(series->ns).text,
                   sw_format_size(site->levels[series->count - 1].bytes).text, rate_text(rate).text);
    if (group->stacks.count > 1)
        sw_extend_row(row, ", over %zu stacks of which this is the largest", group->stacks.count);
    describe_blocks(sw_add_row(diagnosis, "       blocks are "), series, site);
}

static void describe_growing_sites(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    sw_siblings_list groups = sw_merge_siblings(&diagnosis->profile, &diagnosis->tracer, MAX_CULPRITS);
    if (groups.count)
        sw_add_heading(diagnosis, "Growing sites");
    for (size_t i = 0; i < groups.count; i++) {
        struct sw_heap_level levels[SW_MAX_SNAPSHOTS] = {0};
        double rate = 0;
        struct sw_heap_site site = merge(series, &groups.items[i], levels, &rate);
        if (i < SITES_SHOWN)
            describe_site(diagnosis, series, &site, &groups.items[i], rate);
        add_culprit(diagnosis, series, &site, groups.items[i].stacks.count, rate);
    }
    if (groups.count > SITES_SHOWN)
        sw_add_row(diagnosis, "       and more, in heap.diff");
    sw_siblings_free(&groups);
}

/* The large sites that do not grow, which a single snapshot would have blamed. */
static void describe_other_holders(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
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
    for (size_t i = 0; i < top.count && i < HOLDERS_SHOWN && top.items[i].value >= MIN_HOLDER * live; i++) {
        if (i == 0)
            sw_add_heading(diagnosis, "Large, but not growing steadily");
        sw_add_stack_row(diagnosis, 8, sw_format_size(top.items[i].value).text, top.items[i].trace);
    }
    free(top.items);
    sw_profile_free(&others);
}

/* The snapshots show only the JVM touching its heap, so no site is blamed. */
static void diagnose_java_heap(struct sw_diagnosis *diagnosis)
{
    diagnosis->summary = sw_format("Java objects that survive garbage collection grew by about %s",
                                   sw_format_size(diagnosis->incident->head.value).text);
    SW_AUTO_FREE char *advice =
        sw_format("Run `jcmd %u GC.class_histogram` twice, some time apart, to see which classes grow.",
                  diagnosis->process->head.pid);
    sw_add_advice(diagnosis, advice);
    sw_add_counters(diagnosis);
}

void sw_diagnose_leak(struct sw_diagnosis *diagnosis)
{
    struct sw_heap_series *series = &diagnosis->heap;
    struct sw_profile *gains = &diagnosis->profile;
    diagnosis->title = "LEAK";
    gains->unit = SW_UNIT_BYTES;
    if (diagnosis->incident->head.counter == SW_COUNTER_JVM_LIVE_BYTES) {
        diagnose_java_heap(diagnosis);
        return;
    }
    sw_heap_series_read(series, &diagnosis->tracer, diagnosis->recording, diagnosis->incident);
    SW_EACH(site, &series->sites) {
        if (site->growing)
            sw_profile_add(gains, site->trace, site->gain.bytes);
        site->growing &= !site->trace->suppressed;
    }
    bool grew = gains->total > 0;
    sw_pass_over_allocation_wrappers(gains, &diagnosis->tracer, diagnosis->recording);
    sw_choose_blame(diagnosis);
    diagnosis->blame = sw_blame_common_caller(gains, diagnosis->blame);
    struct sw_heap_pace pace = blamed_pace(diagnosis);
    if (diagnosis->blame.function)
        summarise_growth(diagnosis, series, pace);
    else if (!grew && series->count && passed_the_limit(diagnosis))
        summarise_limit(diagnosis, series);
    else
        summarise_no_growth(diagnosis, series);

    add_facts(diagnosis, series, &pace);
    sw_add_resident_facts(diagnosis, series, &pace);
    if (grew)
        describe_growing_sites(diagnosis, series);
    describe_other_holders(diagnosis, series);
    sw_add_resident_parts(diagnosis, series);
    sw_add_counters(diagnosis);
}
