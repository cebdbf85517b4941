#include "analyzers/diagnose/resource_leak.h"

#include <math.h>
#include <stdlib.h>

#include "analyzers/diagnose/sections.h"

#define MAX_ROWS 4096
#define SITES_SHOWN 5
#define GROUPS_SHOWN 4
#define MAX_CULPRITS 20
#define MIN_SHARE 0.02

/* The descriptors or threads that one stack made. */
struct site {
    const struct sw_trace *trace;
    double count, recent, earlier, unjoined, gained;
    uint64_t oldest_age_ns;
    SW_ARRAY(const struct sw_pile_row *) groups; /* largest first */
};

struct leak {
    struct sw_diagnosis *diagnosis;
    const struct sw_resource_wording *wording;
    struct sw_pile_head head;
    SW_ARRAY(struct site) sites; /* the one that gained most first */
    double untraced;
};

static bool has_stack(const struct site *site)
{
    return !site->trace->frames[0].function->placeholder;
}

static int by_count(const void *left, const void *right)
{
    const struct sw_pile_row *a = *(const struct sw_pile_row *const *)left;
    const struct sw_pile_row *b = *(const struct sw_pile_row *const *)right;
    return a->count != b->count ? SW_COMPARE(b->count, a->count) : SW_COMPARE(a, b);
}

static int by_gain(const void *left, const void *right)
{
    const struct site *a = left;
    const struct site *b = right;
    if (a->gained != b->gained)
        return SW_COMPARE(b->gained, a->gained);
    return a->count != b->count ? SW_COMPARE(b->count, a->count)
                                : SW_COMPARE(a->trace->index, b->trace->index);
}

static void add_row(struct site *site, const struct sw_pile_row *row)
{
    site->count += row->count;
    site->recent += fmin(row->recent, row->count);
    site->earlier += row->earlier;
    site->unjoined += row->flags & SW_PILE_UNJOINED ? row->count : 0;
    if (row->oldest_age_ns > site->oldest_age_ns)
        site->oldest_age_ns = row->oldest_age_ns;
    if (row->count)
        *SW_PUSH(&site->groups) = row;
}

/* In a pool that replaces its members, all are recent. So a stack's count must also rise between the two
 * listings for it to have gained. */
static double gain_of(const struct site *site, const struct sw_pile_head *head)
{
    if (!head->gap_ns)
        return site->recent;
    double at_that_pace = (site->count - site->earlier) * (double)head->span_ns / (double)head->gap_ns;
    return fmax(0, fmin(site->recent, round(2 * at_that_pace)));
}

static void read_sites(struct leak *leak)
{
    struct sw_diagnosis *diagnosis = leak->diagnosis;
    const struct sw_evidence *evidence = sw_diagnosis_evidence(diagnosis, SW_RECORD_PILE);
    if (!evidence)
        return;
    leak->head = *(const struct sw_pile_head *)evidence->head;
    struct sw_map by_trace = {0};
    for (size_t i = 0; i < evidence->row_count && i < MAX_ROWS; i++) {
        const struct sw_pile_row *row = (const struct sw_pile_row *)evidence->rows + i;
        if (row->flags & SW_PILE_UNTRACED) {
            leak->untraced += row->count;
            continue;
        }
        const struct sw_trace *trace = sw_diagnosis_trace(diagnosis, row->stack);
        uint64_t *position = sw_map_at(&by_trace, trace->index);
        if (!leak->sites.items || !*position) {
            SW_PUSH(&leak->sites)->trace = trace;
            *position = leak->sites.count;
        }
        add_row(&leak->sites.items[*position - 1], row);
    }
    sw_map_free(&by_trace);
    double total = leak->untraced;
    SW_EACH(site, &leak->sites) {
        total += site->count;
        site->gained = gain_of(site, &leak->head);
        sw_sort(site->groups.items, site->groups.count, sizeof(void *), by_count);
    }
    /* The agent lists them a little after it reads the counter, so the list may be longer. */
    if (total > (double)leak->head.count)
        leak->head.count = (uint64_t)total;
    SW_SORT(&leak->sites, by_gain);
}

static const char *start_function(const struct leak *leak, const struct sw_pile_row *row)
{
    const struct sw_diagnosis *diagnosis = leak->diagnosis;
    if (!row->start)
        return NULL;
    return sw_symbols_frame(diagnosis->tracer.symbols, diagnosis->recording, row->start, SW_DETAIL_NAMES)
        .items[0]
        .function;
}

/* "on /var/log/app.log", or "named worker-*, started in serve". */
static char *group_text(const struct leak *leak, const struct sw_pile_row *row)
{
    const char *start = start_function(leak, row);
    bool labelled = row->label[0];
    return sw_format("%s%s%.*s%s%s%s", labelled ? leak->wording->label_lead : "", labelled ? " " : "",
                     SW_PILE_LABEL_SIZE, row->label, labelled && start ? ", " : "",
                     start ? "started in " : "", start ? start : "");
}

/* The sum of the sites under the blamed function; with none, of those that have no stack. */
static struct site blamed_sites(const struct leak *leak)
{
    const struct sw_function *function = leak->diagnosis->blame.function;
    struct site sum = {0};
    SW_EACH(site, &leak->sites)
        if (site->gained > 0 &&
            (function ? sw_trace_find(site->trace, function) < site->trace->depth : !has_stack(site)))
            SW_EACH(group, &site->groups)
                add_row(&sum, *group);
    sw_sort(sum.groups.items, sum.groups.count, sizeof(void *), by_count);
    return sum;
}

static const char *unjoined_text(double count)
{
    return count == 1 ? "ended and was never joined" : "ended and were never joined";
}

static void summarise(const struct leak *leak)
{
    struct sw_diagnosis *diagnosis = leak->diagnosis;
    const struct sw_resource_wording *wording = leak->wording;
    struct site sum = blamed_sites(leak);
    if (!sum.groups.count) {
        diagnosis->summary =
            sw_format("%s piled up, but no call stack is known to have gained any", wording->things);
        return;
    }
    const struct sw_pile_row *largest = sum.groups.items[0];
    bool unjoined = sum.unjoined > sum.count / 2;
    double count = unjoined ? sum.unjoined : sum.count - sum.unjoined;
    const char *place = sw_blamed_place(diagnosis, "code with no known stack");
    SW_AUTO_FREE char *group = group_text(leak, largest);
    bool over = diagnosis->status != SW_STATUS_ONGOING;
    bool is_one = count == 1;
    SW_AUTO_FREE char *state = unjoined ? sw_copy_text(unjoined_text(count))
                                        : sw_format("%s %s", is_one ? "is" : "are", wording->remain);
    SW_AUTO_FREE char *part =
        sw_format("%s ", largest->count == count ? "all" : sw_format_count(largest->count).text);
    diagnosis->summary =
        sw_format("%s %s %s %s that %s, %s%s%s", place, wording->made, sw_format_count(count).text,
                  is_one ? wording->thing : wording->things, state, is_one ? "" : part, group,
                  over ? "; the growth has since stopped" : "");
    free(sum.groups.items);
}

static void describe_totals(const struct leak *leak)
{
    const struct sw_pile_head *head = &leak->head;
    json_t *json = sw_json_object_at(leak->diagnosis->details, leak->wording->things);
    double count = (double)head->count, gained = count - (double)head->count_before;
    struct sw_row *row = sw_add_fact(leak->diagnosis, "in all", "%s %s", sw_format_count(count).text,
                                     count == 1 ? leak->wording->thing : leak->wording->things);
    sw_json_set_number(json, "count", count);
    if (head->span_ns && gained > 0) {
        sw_extend_row(row, ", %s more than %s before", sw_format_count(gained).text,
                      sw_format_duration((double)head->span_ns).text);
        sw_json_set_number(json, "gained", gained);
        sw_json_set_number(json, "seconds", (double)head->span_ns / 1e9);
    }
    if (!head->limit)
        return;
    sw_json_set_number(json, "limit", (double)head->limit);
    row = sw_add_fact(leak->diagnosis, "limit", "%s, of which %s is used",
                      sw_format_count((double)head->limit).text,
                      sw_format_percent(count / (double)head->limit).text);
    if (head->span_ns && gained > 0 && head->count < head->limit)
        sw_extend_row(
            row, "; about %s left at that pace",
            sw_format_duration(((double)head->limit - count) / gained * (double)head->span_ns).text);
}

static void describe_site(const struct leak *leak, const struct site *site)
{
    SW_AUTO_FREE char *stack = has_stack(site) ? sw_trace_own_text(site->trace, SW_FRAMES_SHOWN)
                                               : sw_format("no known stack: %s", leak->wording->why_unknown);
    sw_add_row(leak->diagnosis, "%7s  %s", sw_format_count(site->count).text, stack);
    double rest = site->count;
    for (size_t i = 0; i < site->groups.count && i < GROUPS_SHOWN; i++) {
        const struct sw_pile_row *row = site->groups.items[i];
        if (row->count < MIN_SHARE * site->count)
            break;
        SW_AUTO_FREE char *group = group_text(leak, row);
        struct sw_row *line =
            sw_add_row(leak->diagnosis, "         %s %s", sw_format_count(row->count).text, group);
        if (row->flags & SW_PILE_UNJOINED)
            sw_extend_row(line, ", %s", unjoined_text(row->count));
        rest -= row->count;
    }
    if (rest > 0)
        sw_add_row(leak->diagnosis, "         and %s more", sw_format_count(rest).text);
}

static void describe_sites(const struct leak *leak, bool growing, const char *heading)
{
    size_t shown = 0;
    SW_EACH(site, &leak->sites) {
        if ((site->gained > 0) != growing || (!growing && site->count < MIN_SHARE * (double)leak->head.count))
            continue;
        if (shown == 0)
            sw_add_heading(leak->diagnosis, "%s", heading);
        if (shown++ < SITES_SHOWN)
            describe_site(leak, site);
    }
    if (shown > SITES_SHOWN)
        sw_add_row(leak->diagnosis, "and %zu more stack%s", shown - SITES_SHOWN,
                   sw_plural(shown - SITES_SHOWN));
}

static void add_culprit(const struct leak *leak, const struct site *site)
{
    json_t *culprit = sw_add_culprit(leak->diagnosis, site->trace, site->gained);
    sw_json_set_number(culprit, "count", site->count);
    if (site->oldest_age_ns)
        sw_json_set_number(culprit, "oldest_age_ns", (double)site->oldest_age_ns);
    SW_EACH(group, &site->groups) {
        const struct sw_pile_row *row = *group;
        json_t *json = sw_json_append_object(sw_json_array_at(culprit, "groups"));
        SW_AUTO_FREE char *label = sw_format("%.*s", SW_PILE_LABEL_SIZE, row->label);
        sw_json_set_number(json, "count", row->count);
        sw_json_set_text(json, leak->wording->label_key, *label ? label : NULL);
        if (row->start) {
            sw_json_set_text(json, "start", start_function(leak, row));
            json_object_set_new(json, "unjoined", json_boolean(row->flags & SW_PILE_UNJOINED));
        }
    }
}

/* If half of the gain has no known stack, no function is blamed for it. */
static void choose_blame(const struct leak *leak)
{
    struct sw_diagnosis *diagnosis = leak->diagnosis;
    struct sw_profile *gains = &diagnosis->profile;
    double unknown = 0;
    SW_EACH(site, &leak->sites) {
        sw_profile_add(gains, site->trace, site->gained);
        unknown += has_stack(site) ? 0 : site->gained;
    }
    if (unknown >= gains->total / 2)
        return;
    sw_pass_over_allocation_wrappers(gains, &diagnosis->tracer, diagnosis->recording);
    sw_choose_blame(diagnosis);
}

void sw_diagnose_resource_leak(struct sw_diagnosis *diagnosis, const struct sw_resource_wording *wording)
{
    struct leak leak = {.diagnosis = diagnosis, .wording = wording};
    diagnosis->title = wording->title;
    diagnosis->profile.unit = SW_UNIT_COUNT;
    diagnosis->profile.counted = wording->things;
    read_sites(&leak);
    choose_blame(&leak);
    summarise(&leak);

    sw_add_blame(diagnosis);
    describe_totals(&leak);
    describe_sites(&leak, true, leak.head.span_ns ? "Piling up" : "Held");
    describe_sites(&leak, false, "Many, but not growing");
    if (leak.untraced > 0)
        sw_add_row(diagnosis, "No stacks are kept for descriptors below %d; open among those: %s.",
                   SW_FIRST_TRACED_DESCRIPTOR, sw_format_count(leak.untraced).text);
    sw_add_counters(diagnosis);
    for (size_t i = 0; i < leak.sites.count && i < MAX_CULPRITS && leak.sites.items[i].gained > 0; i++)
        add_culprit(&leak, &leak.sites.items[i]);
    SW_EACH(site, &leak.sites)
        free(site->groups.items);
    free(leak.sites.items);
}
