#include "analyzers/diagnose/resident.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/diagnose/sections.h"

/* A smaller gain is noise, because the parts are not all read at one instant. */
#define MIN_GAIN (256.0 * 1024)
/* Less freed memory than this is not worth tuning an allocator for. */
#define MIN_KEPT (16.0 * 1024 * 1024)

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

/* Frees `clause`. */
static void extend_summary(struct sw_diagnosis *diagnosis, char *clause)
{
    char *summary = sw_format("%s; %s", diagnosis->summary, clause);
    free(diagnosis->summary);
    free(clause);
    diagnosis->summary = summary;
}

bool sw_exceeds_resident(const struct sw_heap_series *series, double bytes)
{
    const struct sw_heap_head *last = series->snapshots[series->count - 1]->head;
    return last->resident_bytes && bytes > (double)last->resident_bytes;
}

static void explain_excess(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                           const struct account *account, const struct sw_heap_pace *blamed)
{
    double held = blamed->held, error = blamed->held_error;
    SW_EACH(site, &series->sites) {
        const struct sw_heap_level *level = &site->levels[series->count - 1];
        if (level->bytes > held) {
            held = level->bytes;
            error = 2 * sqrt(level->variance);
        }
    }
    if (!sw_exceeds_resident(series, held))
        return;
    struct sw_row *row = sw_add_fact(diagnosis, "excess", "a site holds %s, more than is resident, because ",
                                     sw_format_size(held).text);
    if (!series->exact && held - error <= (double)account->last->resident_bytes)
        sw_extend_row(row, "its size is an estimate, with a sampling error of %s",
                      sw_format_size(error).text);
    else
        sw_extend_row(row, "some of its pages were never touched, or are swapped out");
}

/* The blamed function's longer record serves if, between the snapshots, that function made the gain. */
static double resident_rate(const struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                            const struct account *account, const struct sw_heap_pace *blamed)
{
    /* The kernel drops the pages of files before it kills. */
    double gain = account->gain - (account->divided ? account->gained[FILES] : 0);
    if (blamed->ns > series->ns && gain > 0) {
        struct sw_heap_gain own = sw_heap_series_gain(series, diagnosis->blame.function);
        if (fabs(own.bytes - gain) <= own.error + MIN_GAIN)
            return blamed->bytes_per_second;
    }
    return sw_heap_series_rate(series, gain);
}

static void describe_limit(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                           const struct account *account, const struct sw_heap_pace *blamed, json_t *json)
{
    double limit = (double)account->last->limit_bytes, used = (double)account->last->limited_bytes;
    if (limit <= 0)
        return;
    sw_json_set_number(json, "limit_bytes", limit);
    sw_json_set_number(json, "limited_bytes", used);
    struct sw_row *row = sw_add_fact(diagnosis, "limit", "%s of %s in use", sw_format_size(used).text,
                                     sw_format_size(limit).text);
    double rate = resident_rate(diagnosis, series, account, blamed);
    if (used < limit && rate > 0 && diagnosis->status == SW_STATUS_ONGOING) {
        double seconds = (limit - used) / rate;
        sw_json_set_number(json, "seconds_left", seconds);
        sw_extend_row(row, "; at this rate, about %s left", sw_format_duration(seconds * 1e9).text);
        if (!sw_process_ended(diagnosis->recording))
            extend_summary(diagnosis,
                           sw_format("about %s left until the limit of %s",
                                     sw_format_duration(seconds * 1e9).text, sw_format_size(limit).text));
    }
}

void sw_add_resident_facts(struct sw_diagnosis *diagnosis, const struct sw_heap_series *series,
                           const struct sw_heap_pace *blamed)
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
    if (account.growing < PARTS && !diagnosis->blame.function)
        extend_summary(diagnosis, sw_format("the growth is in %s", names[account.growing].phrase));
    explain_excess(diagnosis, series, &account, blamed);
    describe_limit(diagnosis, series, &account, blamed, json);
}

/* The agent records the module that has malloc. libc is in every recording, so it comes last. */
static const char *remedy_for(const struct sw_recording *recording)
{
    static const struct {
        const char *module_prefix, *remedy;
    } remedies[] = {
        {"libjemalloc",
         "With jemalloc, try MALLOC_CONF=background_thread:true,dirty_decay_ms:1000,narenas:2."},
        {"libtcmalloc", "With tcmalloc, try TCMALLOC_RELEASE_RATE=10, or a call of "
                        "MallocExtension_ReleaseFreeMemory() after each peak."},
        {"libmimalloc", "With mimalloc, try MIMALLOC_PURGE_DELAY=0 (MIMALLOC_DECOMMIT_DELAY=0 in 2.0), or a "
                        "call of mi_collect(true) after each peak."},
        {"libc.so", "With glibc's malloc, try MALLOC_ARENA_MAX=2 if there are many threads, "
                    "MALLOC_MMAP_THRESHOLD_=131072 if blocks are large, a call of malloc_trim(0) after each "
                    "peak, or --allocator mimalloc."},
    };
    for (size_t i = 0; i < SW_COUNT_OF(remedies); i++)
        SW_EACH(module, &recording->modules)
            if (strncmp(module->name, remedies[i].module_prefix, strlen(remedies[i].module_prefix)) == 0)
                return remedies[i].remedy;
    return "See whether the allocator has a setting or a call that returns free pages to the system.";
}

static void advise_on_fragmentation(struct sw_diagnosis *diagnosis, const struct account *account)
{
    bool keeps_most = account->bytes[KEPT] >= fmax(MIN_KEPT, (double)account->last->resident_bytes / 2);
    if (!keeps_most && (account->growing != KEPT || diagnosis->blame.function))
        return;
    SW_AUTO_FREE char *advice = sw_format(
        "The allocator keeps about %s that the program has freed. %s A page with one live block cannot be "
        "returned, so also allocate long-lived blocks apart from short-lived ones.",
        sw_format_size(account->bytes[KEPT]).text, remedy_for(diagnosis->recording));
    sw_add_advice(diagnosis, advice);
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
    sw_add_row(diagnosis, "%9s  %10s  in all", sw_format_size((double)account.last->resident_bytes).text,
               series->count > 1 ? signed_size(account.gain).text : "");
    if (account.incomplete)
        sw_add_row(diagnosis, "There was too much to weigh it all, so the parts are rough.");
    advise_on_fragmentation(diagnosis, &account);
}
