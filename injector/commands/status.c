#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/base/memory.h"
#include "analyzers/base/text.h"
#include "analyzers/profile/meters.h"
#include "analyzers/read/ring_meters.h"
#include "analyzers/read/ring_reader.h"
#include "injector/commands.h"
#include "injector/launch/tally.h"
#include "injector/say.h"
#include "injector/watched.h"

enum { AS_JSON };
static const struct sw_flag flags[] = {
    [AS_JSON] = {"--json", 0, NULL, "print JSON"},
    {0},
};

struct process {
    struct sw_ring_view view;
    struct sw_ring_meters meters;
};

struct listing {
    struct sw_ring_query query; /* its pid is 0 for all */
    enum sw_ring_match best;
    struct process *items;
    size_t count, capacity;
};

/* Keeps only the best matches, so that a watched process that was asked for is shown without its children. */
static bool is_wanted(struct listing *listing, uint32_t pid, const struct sw_shm_file *file)
{
    if (!listing->query.pid)
        return true;
    enum sw_ring_match match = sw_match_ring(&listing->query, pid, file->name, file->stat.st_ino);
    if (match <= listing->best)
        return match == listing->best && match != SW_MATCH_NONE && match < SW_MATCH_SAME_PID;
    SW_EACH(process, listing)
        sw_ring_meters_free(&process->meters);
    listing->count = 0;
    listing->best = match;
    return true;
}

static void collect(void *context, const struct sw_shm_file *file)
{
    struct listing *listing = context;
    struct sw_ring_view view;
    int error = sw_ring_read(file->descriptor, &view);
    if (error == -ENODATA || !sw_shm_is_held(file->descriptor))
        return;
    if (error) {
        sw_say("warning: " SW_SHM_DIRECTORY "/%s %s", file->name, sw_ring_failure_text(error));
    } else if (is_wanted(listing, view.header.pid, file)) {
        struct process *process = SW_PUSH(listing);
        memcpy(&process->view, &view, sizeof view);
        if ((error = sw_ring_read_meters(file->descriptor, &process->meters)))
            sw_say("warning: the meters of process %u are left out, because its ring %s", view.header.pid,
                   sw_ring_failure_text(error));
    }
}

static int by_pid(const void *one, const void *other)
{
    uint32_t a = ((const struct process *)one)->view.header.pid,
             b = ((const struct process *)other)->view.header.pid;
    return SW_COMPARE(a, b);
}

static void print_rule(const struct sw_ring_view *view, const struct sw_ring_rule *rule)
{
    printf("  %-*s %-10s", sw_rule_name_width(view), sw_ring_rule_name(view, rule), sw_rule_state_name(rule));
    double distance = rule->threshold - rule->value;
    /* Kinds such as crash measure nothing. */
    bool has_threshold = rule->kind == SW_INCIDENT_RULE || rule->threshold != 0;
    if (rule->flags & SW_RULE_UNSEEN)
        fputs(" its counter has not appeared", stdout);
    else if (rule->state != SW_RULE_STATE_OFF && has_threshold)
        printf(" %s, %s %s the threshold of %s", sw_rule_amount(rule, rule->value).text,
               sw_rule_amount(rule, MAX(distance, -distance)).text, distance < 0 ? "above" : "below",
               sw_rule_amount(rule, rule->threshold).text);
    if (rule->incidents)
        printf("%s %u incident%s", has_threshold ? ";" : "", rule->incidents, sw_plural(rule->incidents));
    if (rule->state == SW_RULE_STATE_ONGOING && rule->notice)
        printf(" (a notice: %s)", sw_notice_info(rule->notice)->reason);
    else if (rule->notices)
        printf(" (%u notice%s)", (unsigned)rule->notices, sw_plural(rule->notices));
    putchar('\n');
}

static void print_counter(const struct sw_ring_view *view, enum sw_counter counter)
{
    const struct sw_counter_info *info = &sw_counters[counter];
    printf("  %-17s %s%s", info->name, info->estimate ? "about " : "",
           sw_format_value((double)view->latest.counters[counter], info->unit).text);
    double rate = sw_ring_rate(view, counter);
    if (info->type == SW_TOTAL && rate > 0)
        printf(", now %s", sw_format_rate(rate, info->unit).text);
    putchar('\n');
}

static void print_meters(const struct sw_ring_meters *meters)
{
    if (meters->count || meters->refused)
        putchar('\n');
    SW_EACH(meter, meters) {
        SW_AUTO_FREE char *words =
            sw_meter_words(meter->type, &meter->latest, sw_ring_meter_rate(meters, meter));
        printf("  %-17s %s\n", meter->name, words);
    }
    if (meters->refused)
        printf("  %s update%s of meters refused; the run's notes say why\n",
               sw_format_count((double)meters->refused).text, sw_plural(meters->refused));
}

static void print_process(const struct process *process)
{
    const struct sw_ring_view *view = &process->view;
    sw_text_write(stdout, view->header.program, SW_TEXT_PLAIN);
    printf(" (pid %u), watched for %s, output in ", view->header.pid,
           sw_format_duration(sw_watched_ns(view)).text);
    sw_text_write(stdout, view->header.output, SW_TEXT_PLAIN);
    putchar('\n');
    for (uint32_t i = 0; i < view->header.rule_count; i++)
        print_rule(view, &view->header.rules[i]);
    print_meters(&process->meters);
    if (view->header.published)
        putchar('\n');
    for (unsigned counter = 0; view->header.published && counter < SW_COUNTER_COUNT; counter++)
        print_counter(view, counter);
}

static void print_text(const struct listing *listing)
{
    if (!listing->count)
        puts("No process is being watched.");
    for (size_t i = 0; i < listing->count; i++) {
        if (i)
            putchar('\n');
        print_process(&listing->items[i]);
    }
}

static json_t *safe_string(const char *untrusted)
{
    SW_AUTO_FREE char *safe = sw_text_safe(untrusted, SW_TEXT_PLAIN);
    return json_string(safe);
}

static json_t *whole_number(uint64_t number)
{
    return json_integer((json_int_t)MIN(number, INT64_MAX));
}

static json_t *rule_json(const struct sw_ring_view *view, const struct sw_ring_rule *rule)
{
    bool below = rule->flags & SW_RULE_BELOW;
    json_t *json = json_pack(
        "{ss ss ss ss sf sf so* ss sb so}", "kind", sw_incidents[rule->kind].name, "name",
        sw_ring_rule_name(view, rule), "state", sw_rule_state_name(rule), "direction",
        below ? "below" : "above", "value", rule->value, "threshold", rule->threshold, "distance",
        json_real(below ? rule->value - rule->threshold : rule->threshold - rule->value), "unit",
        sw_unit_name(rule->unit), "per_second", rule->per_second, "incidents", whole_number(rule->incidents));
    bool is_ongoing = rule->state == SW_RULE_STATE_ONGOING;
    json_object_set_new(json, "problems", whole_number(sw_ring_rule_problems(rule)));
    sw_json_set_text(json, "severity", is_ongoing ? sw_severity_name(rule->notice) : NULL);
    sw_json_set_text(json, "notice", is_ongoing && rule->notice ? sw_notice_info(rule->notice)->name : NULL);
    static const char *const measured[] = {"value", "threshold", "distance"};
    for (size_t i = 0; rule->flags & SW_RULE_UNSEEN && i < SW_COUNT_OF(measured); i++)
        json_object_set_new(json, measured[i], json_null());
    return json;
}

static json_t *meters_json(const struct sw_ring_meters *meters)
{
    json_t *all = json_object();
    SW_EACH(meter, meters) {
        json_t *one = sw_meter_json(meter->type, &meter->latest);
        if (meter->type != SW_METER_GAUGE)
            json_object_set_new(one, "rate", json_real(sw_ring_meter_rate(meters, meter)));
        json_object_set_new(all, meter->name, one);
    }
    return all;
}

static json_t *process_json(const struct process *process)
{
    const struct sw_ring_view *view = &process->view;
    const struct sw_ring *header = &view->header;
    json_t *counters = json_object(), *rates = json_object(), *rules = json_array();
    for (unsigned counter = 0; header->published && counter < SW_COUNTER_COUNT; counter++) {
        json_object_set_new(counters, sw_counters[counter].name,
                            whole_number(view->latest.counters[counter]));
        if (sw_counters[counter].type == SW_TOTAL)
            json_object_set_new(rates, sw_counters[counter].name, json_real(sw_ring_rate(view, counter)));
    }
    for (uint32_t i = 0; i < header->rule_count; i++)
        json_array_append_new(rules, rule_json(view, &header->rules[i]));
    return json_pack("{so so so ss sf so so so so so so}", "pid", whole_number(header->pid), "program",
                     safe_string(header->program), "output", safe_string(header->output), "started",
                     sw_format_time(header->started_realtime_ns).text, "watched_s", sw_watched_ns(view) / 1e9,
                     "interval_ns", whole_number(header->interval_ns), "counters", counters, "rates", rates,
                     "rules", rules, "meters", meters_json(&process->meters), "refused_meter_updates",
                     whole_number(process->meters.refused));
}

static void print_json(const struct listing *listing)
{
    json_t *processes = json_array();
    for (size_t i = 0; i < listing->count; i++)
        json_array_append_new(processes, process_json(&listing->items[i]));
    json_t *whole = json_pack("{si so}", "format", 1, "processes", processes);
    json_dumpf(whole, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(whole);
}

static int status(const struct sw_arguments *arguments)
{
    struct listing listing = {0};
    const char *asked = arguments->operands[0];
    pid_t pid = 0;
    struct sw_error error;
    if (asked && !sw_parse_pid(asked, &pid, &error))
        return sw_refuse_error(&error);
    listing.query = sw_ring_query(pid, SW_MATCH_CHILD);
    sw_sweep_shared_memory();
    sw_shm_each(SW_SHM_DIRECTORY, SW_RING_PREFIX, collect, &listing);
    if (asked && !listing.count)
        return sw_refuse_unwatched(pid);
    SW_SORT(&listing, by_pid);
    (arguments->flags[AS_JSON] ? print_json : print_text)(&listing);
    SW_EACH(process, &listing)
        sw_ring_meters_free(&process->meters);
    free(listing.items);
    return 0;
}

const struct sw_command sw_command_status = {
    .name = "status",
    .operands = "[PID]",
    .max_operands = 1,
    .help = "Show the watched processes, their counters, and how near each rule is to tripping",
    .flags = flags,
    .run = status,
};
