/* A high rate of allocation: which stacks allocate most, and whether what they allocate lasts. */
#include <math.h>
#include <stdlib.h>

#include "analyzers/blame/heap_series.h"
#include "analyzers/diagnose/baseline.h"
#include "analyzers/diagnose/sections.h"

#define STACKS_SHOWN 5
#define MAX_CULPRITS 20

struct churn {
    double seconds;
    bool exact;
    const struct sw_profile *bytes;
    struct sw_profile blocks, short_bytes, short_blocks;
};

static void weigh(struct sw_diagnosis *diagnosis, struct churn *churn)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    const struct sw_evidence *sites = sw_diagnosis_evidence(diagnosis, SW_RECORD_ALLOC_SITES);
    churn->seconds =
        head->captured_ns > head->tripped_ns ? (double)(head->captured_ns - head->tripped_ns) / 1e9 : 1;
    churn->exact = sites && !((const struct sw_sites_head *)sites->head)->sample_bytes;
    for (size_t i = 0; sites && i < sites->row_count; i++) {
        const struct sw_site_row *row = (const struct sw_site_row *)sites->rows + i;
        const struct sw_trace *trace = sw_diagnosis_trace(diagnosis, row->stack);
        sw_profile_add(&diagnosis->profile, trace, (double)row->bytes);
        sw_profile_add(&churn->blocks, trace, (double)row->blocks);
        /* A block from just before the capture may have been freed in it. */
        sw_profile_add(&churn->short_bytes, trace, fmin((double)row->short_lived_bytes, (double)row->bytes));
        sw_profile_add(&churn->short_blocks, trace,
                       fmin((double)row->short_lived_blocks, (double)row->blocks));
    }
}

static double part(double some, double all)
{
    return all > 0 ? some / all : 0;
}

static void summarise(struct sw_diagnosis *diagnosis, const struct churn *churn)
{
    const struct sw_blame *blame = &diagnosis->blame;
    struct sw_words rate = sw_format_rate(diagnosis->incident->head.value, SW_UNIT_BYTES);
    if (!blame->function) {
        diagnosis->summary = sw_format("the program allocated %s, but the capture saw no stack", rate.text);
        return;
    }
    /* The share is the capture's, so the rate beside it must be too. */
    rate = sw_format_rate(churn->bytes->total / churn->seconds, SW_UNIT_BYTES);
    SW_AUTO_FREE char *place = sw_blame_place(blame);
    double short_lived = part(sw_profile_under(&churn->short_bytes, blame->function),
                              sw_profile_under(churn->bytes, blame->function));
    diagnosis->summary =
        sw_format("%s allocates %s%s of the program's %s, and %s of that is freed within %s", place,
                  churn->exact ? "" : "about ", sw_format_percent(blame->share).text, rate.text,
                  sw_format_percent(short_lived).text, sw_format_duration(SW_SHORT_LIFE_NS).text);
}

static void add_facts(struct sw_diagnosis *diagnosis, const struct churn *churn)
{
    double short_bytes = part(churn->short_bytes.total, churn->bytes->total);
    double short_blocks = part(churn->short_blocks.total, churn->blocks.total);
    sw_add_blame(diagnosis);
    sw_add_fact(diagnosis, "short-lived", "%s of all bytes and %s of all blocks were freed within %s",
                sw_format_percent(short_bytes).text, sw_format_percent(short_blocks).text,
                sw_format_duration(SW_SHORT_LIFE_NS).text);
    sw_add_fact(diagnosis, "evidence", "%s in %s blocks over %s; %s",
                sw_format_size(churn->bytes->total).text, sw_format_count(churn->blocks.total).text,
                sw_format_duration(churn->seconds * 1e9).text,
                churn->exact ? "every block was recorded" : "figures are estimates from a sample");
    json_t *all = sw_json_object_at(diagnosis->details, "allocated");
    sw_json_set_number(all, "bytes", churn->bytes->total);
    sw_json_set_number(all, "blocks", churn->blocks.total);
    sw_json_set_number(all, "seconds", churn->seconds);
    sw_json_set_number(all, "short_lived_bytes", churn->short_bytes.total);
    sw_json_set_number(all, "short_lived_blocks", churn->short_blocks.total);
    json_object_set_new(all, "estimated", json_boolean(!churn->exact));
}

static bool same_functions(const struct sw_trace *a, const struct sw_trace *b)
{
    size_t depth = 0;
    while (depth < a->depth && depth < b->depth && a->frames[depth].function == b->frames[depth].function)
        depth++;
    return depth == a->depth && depth == b->depth;
}

/* The sum of the stacks that sw_profile_top_stacks merges into `trace`. */
static double value_of(const struct sw_profile *profile, const struct sw_trace *trace)
{
    double sum = 0;
    SW_EACH(stack, &profile->stacks)
        sum += same_functions(stack->trace, trace) ? stack->value : 0;
    return sum;
}

static json_t *add_by_count(struct sw_diagnosis *diagnosis, const struct sw_trace *trace, double bytes)
{
    json_t *row = sw_frame_json(sw_trace_owner(trace));
    sw_json_set_number(row, "bytes", bytes);
    json_array_append_new(sw_json_array_at(diagnosis->details, "by_count"), row);
    return row;
}

static void describe_ranking(struct sw_diagnosis *diagnosis, const struct churn *churn, bool by_count)
{
    const struct sw_profile *ranked = by_count ? &churn->blocks : churn->bytes;
    sw_weighted_list top = sw_profile_top_stacks(ranked, false);
    if (top.count)
        sw_add_heading(diagnosis, by_count ? "Most blocks" : "Most bytes");
    for (size_t i = 0; i < top.count && i < MAX_CULPRITS; i++) {
        const struct sw_trace *trace = top.items[i].trace;
        double bytes = value_of(churn->bytes, trace), blocks = value_of(&churn->blocks, trace);
        double short_lived = part(value_of(&churn->short_bytes, trace), bytes);
        json_t *row =
            by_count ? add_by_count(diagnosis, trace, bytes) : sw_add_culprit(diagnosis, trace, bytes);
        sw_json_set_number(row, "blocks", blocks);
        sw_json_set_number(row, "short_lived_share", short_lived);
        if (i >= STACKS_SHOWN)
            continue;
        sw_add_stack_row(diagnosis, 8, sw_format_percent(top.items[i].value / ranked->total).text, trace);
        sw_add_row(diagnosis, "          %s in %s blocks a second, of %s on average; %s short-lived",
                   sw_format_size(bytes / churn->seconds).text, sw_format_count(blocks / churn->seconds).text,
                   sw_format_size(part(bytes, blocks)).text, sw_format_percent(short_lived).text);
    }
    free(top.items);
}

static void describe_heap(struct sw_diagnosis *diagnosis)
{
    struct sw_heap_series *series = &diagnosis->heap;
    struct sw_profile held = {0};
    sw_heap_series_read(series, &diagnosis->tracer, diagnosis->recording, diagnosis->incident);
    sw_heap_series_add_held(series, &held);
    if (series->count) {
        sw_add_heading(diagnosis, "The heap held %s%s at the end of the capture",
                       series->exact ? "" : "about ", sw_format_size(held.total).text);
        sw_json_set_number(diagnosis->details, "live_bytes", held.total);
    }
    sw_weighted_list top = sw_profile_top_stacks(&held, true);
    for (size_t i = 0; i < top.count && i < STACKS_SHOWN; i++)
        sw_add_stack_row(diagnosis, 8, sw_format_size(top.items[i].value).text, top.items[i].trace);
    free(top.items);
    sw_profile_free(&held);
}

void sw_diagnose_alloc(struct sw_diagnosis *diagnosis)
{
    struct sw_profile *bytes = &diagnosis->profile;
    struct churn churn = {.bytes = bytes};
    diagnosis->title = "ALLOCATION SPIKE";
    bytes->unit = SW_UNIT_BYTES;
    weigh(diagnosis, &churn);
    sw_pass_over_allocation_wrappers(bytes, &diagnosis->tracer, diagnosis->recording);
    sw_choose_blame(diagnosis);
    summarise(diagnosis, &churn);

    add_facts(diagnosis, &churn);
    describe_ranking(diagnosis, &churn, false);
    describe_ranking(diagnosis, &churn, true);
    describe_heap(diagnosis);
    sw_add_counters(diagnosis);
    sw_add_baseline_if_sampled(diagnosis, SW_EVENT_ALLOC, diagnosis->incident->head.began_ns, 0,
                               churn.seconds * 1e9);
    sw_profile_free(&churn.blocks);
    sw_profile_free(&churn.short_bytes);
    sw_profile_free(&churn.short_blocks);
}
