#include "analyzers/diagnose/resident.h"

#include <math.h>
#include <stdlib.h>

#include "analyzers/diagnose/sections.h"

/* A smaller gain is noise, because the parts are not all read at one instant. */
#define MIN_GAIN (256.0 * 1024)

enum part { LIVE, KEPT, MAPPINGS, STACKS, FILES, AGENT, UNEXPLAINED, PARTS };

static const struct {
    const char *key, *label, *phrase;
} names[PARTS] = {
    [LIVE] = {"live_heap", "live heap", "the live heap"},
    [KEPT] = {"allocator_kept", "freed, but kept by the allocator",
              "memory that the allocator keeps beyond the live blocks (fragmentation, caches or overhead)"},
    [MAPPINGS] = {"mappings", "anonymous mappings", "anonymous mappings"},
    [STACKS] = {"thread_stacks", "thread stacks", "thread stacks"},
    [FILES] = {"files", "files and shared memory", "mapped files and shared memory"},
    [AGENT] = {"agent", "selfwatch's agent", "selfwatch's agent"},
    [UNEXPLAINED] = {"unexplained", "unexplained",
                     "unexplained memory (such as static data, or mappings made by raw system calls)"},
};

struct account {
    const struct sw_heap_head *last;
    double bytes[PARTS], gained[PARTS], gain;
    enum part growing; /* PARTS for none */
    bool divided, incomplete;
};

/* The live heap is an estimate, and cannot be more than the allocator has or than is left. */
static void divide(const struct sw_heap_head *head, double *bytes)
{
    const struct sw_resident_parts *parts = &head->parts;
    double left = (double)head->resident_bytes;
    const struct {
        enum part part;
        uint64_t bytes;
    } surest_first[] = {
        {FILES, parts->files},   {AGENT, parts->agent},
        {STACKS, parts->stacks}, {MAPPINGS, parts->mappings},
        {LIVE, parts->live},     {KEPT, parts->allocator > parts->live ? parts->allocator - parts->live : 0}};
    for (size_t i = 0; i < SW_COUNT_OF(surest_first); i++)
        left -= bytes[surest_first[i].part] = fmin(left, (double)surest_first[i].bytes);
    bytes[UNEXPLAINED] = left;
}

static struct account account_of(const struct sw_heap_series *series)
{
    const struct sw_heap_head *first = series->snapshots[0]->head,
                              *last = series->snapshots[series->count - 1]->head;
    struct account account = {.last = last,
                              .gain = (double)last->resident_bytes - (double)first->resident_bytes,
                              .growing = PARTS,
                              .divided = first->flags & last->flags & SW_HEAP_DIVIDED,
                              .incomplete = first->parts.incomplete || last->parts.incomplete};
    double before[PARTS], largest = fmax(MIN_GAIN, account.gain / PARTS);
    divide(first, before);
    divide(last, account.bytes);
    for (enum part part = 0; part < PARTS; part++) {
        account.gained[part] = account.bytes[part] - before[part];
        if (account.divided && account.gained[part] > largest) {
            largest = account.gained[part];
            account.growing = part;
        }
    }
    return account;
}

static struct sw_words signed_size(double bytes)
{
    struct sw_words words;
    snprintf(words.text, sizeof words.text, "%s%.40s", bytes < 0 ? "-" : "+",
             sw_format_size(fabs(bytes)).text);
    return words;
}

static void describe_limit(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                           const struct account *account, json_t *json)
{
    double limit = (double)account->last->limit_bytes, used = (double)account->last->limited_bytes;
    if (limit <= 0)
        return;
    sw_json_set_number(json, "limit_bytes", limit);
    sw_json_set_number(json, "limited_bytes", used);
    struct sw_row *row = sw_add_fact(diagnosis, "limit", "%s of %s in use", sw_format_size(used).text,
                                     sw_format_size(limit).text);
    /* The kernel drops the pages of files before it kills. */
    double rate =
        sw_heap_series_rate(series, account->gain - (account->divided ? account->gained[FILES] : 0));
    if (used < limit && rate > 0 && diagnosis->status == SW_STATUS_ONGOING) {
        double seconds = (limit - used) / rate;
        sw_json_set_number(json, "seconds_left", seconds);
        sw_extend_row(row, "; at this rate, about %s left", sw_format_duration(seconds * 1e9).text);
    }
}

void sw_add_resident_facts(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    if (!series->count)
        return;
    struct account account = account_of(series);
    json_t *json = sw_json_object_at(diagnosis->details, "resident");
    sw_json_set_number(json, "bytes", (double)account.last->resident_bytes);
    sw_json_set_number(json, "gained_bytes", account.gain);
    sw_json_set_text(json, "growing", account.growing < PARTS ? names[account.growing].key : NULL);
    struct sw_row *row =
        sw_add_fact(diagnosis, "resident", "%s", sw_format_size((double)account.last->resident_bytes).text);
    if (series->count > 1)
        sw_extend_row(row, " (%s)", signed_size(account.gain).text);
    if (account.growing < PARTS)
        sw_extend_row(row, "; the part that grows most is %s", names[account.growing].phrase);
    describe_limit(diagnosis, series, &account, json);
    if (account.growing < PARTS && !diagnosis->blame.function) {
        char *summary =
            sw_format("%s; the growth is in %s", diagnosis->summary, names[account.growing].phrase);
        free(diagnosis->summary);
        diagnosis->summary = summary;
    }
}

void sw_add_resident_parts(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series)
{
    struct account account = series->count ? account_of(series) : (struct account){0};
    if (!account.divided)
        return;
    json_t *parts = sw_json_object_at(sw_json_object_at(diagnosis->details, "resident"), "parts");
    sw_add_heading(diagnosis, "Resident memory");
    for (enum part part = 0; part < PARTS; part++) {
        json_t *json = sw_json_object_at(parts, names[part].key);
        sw_json_set_number(json, "bytes", account.bytes[part]);
        sw_json_set_number(json, "gained_bytes", account.gained[part]);
        sw_add_row(diagnosis, "%9s  %10s  %s%s%s", sw_format_size(account.bytes[part]).text,
                   series->count > 1 ? signed_size(account.gained[part]).text : "", names[part].label,
                   !series->exact && part <= KEPT ? " (est.)" : "",
                   part == account.growing ? "  <- growing" : "");
    }
    if (account.incomplete)
        sw_add_row(diagnosis, "There was too much to weigh it all, so the parts are rough.");
}
