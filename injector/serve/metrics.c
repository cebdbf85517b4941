#include "injector/serve/metrics.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agent/abi/incidents.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/map.h"
#include "analyzers/base/text.h"
#include "analyzers/read/ring_meters.h"
#include "injector/serve/labels.h"
#include "injector/watched.h"

#define PREFIX "selfwatch_"
#define MAX_SCRAPE_SIZE (64U << 20)
/* The bounds of a span's buckets are the powers of two from a microsecond to over four minutes. */
#define FIRST_BOUND_NS (1ULL << 10)
#define LAST_BOUND_NS (1ULL << 38)

/* The families that are not in the table of counters. */
// clang-format off
#define FAMILIES(X) /* id, name, type, help */ \
    X(START,      start_time_seconds,        gauge,     "When watching of the process began, since 1970") \
    X(AGE,        reading_age_seconds,       gauge,     "How long ago the process published its figures") \
    X(INCIDENTS,  incidents_total,           counter,   "Incidents that a rule has reported") \
    X(STATE,      rule_state,                gauge,     "1 for the state that a rule is in, and 0 for the others") \
    X(PROBLEMS,   problems_total,            counter,   "Incidents that have been a problem, and not only a notice") \
    X(ONGOING,    incident_ongoing,          gauge,     "1 while a rule has an ongoing incident of this severity") \
    X(COUNTER,    meter_total,               counter,   "A counter of the program's own") \
    X(GAUGE,      meter_value,               gauge,     "A gauge of the program's own") \
    X(SPAN,       span_seconds,              histogram, "Durations of a span of the program's own") \
    X(REFUSED,    meter_refusals_total,      counter,   "Updates that no meter took") \
    X(CRASHES,    crashes_total,             counter,   "Processes of the program that died of a fault, an abort or SIGKILL") \
    X(LAST_CRASH, last_crash_time_seconds,   gauge,     "When the latest of them was noticed, since 1970") \
    X(PROCESSES,  processes,                 gauge,     "Watched processes in this scrape") \
    X(LEFT_OUT,   left_out_processes,        gauge,     "Watched processes whose ring is unreadable, or beyond a limit")
// clang-format on

#define FAMILY_ID(id, ...) FAMILY_##id,
enum { BEFORE_FAMILIES = SW_COUNTER_COUNT - 1, FAMILIES(FAMILY_ID) FAMILY_COUNT };

/* The format wants each family's series together, and a ring is read once for all of them. */
struct scrape {
    struct family {
        char *name;
        struct sw_buffer series;
    } families[FAMILY_COUNT];
    size_t size;
};

struct figure {
    char text[32];
};

static struct figure whole(uint64_t number)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64, number);
    return figure;
}

static struct figure seconds(uint64_t ns)
{
    struct figure figure;
    int length = snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%09" PRIu64, ns / SW_SECOND_NS,
                          ns % SW_SECOND_NS);
    while (figure.text[length - 1] == '0')
        length--;
    figure.text[length - (figure.text[length - 1] == '.')] = '\0';
    return figure;
}

/* `number` must be finite. */
static struct figure real(double number)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.15g", number);
    if (strtod(figure.text, NULL) != number)
        snprintf(figure.text, sizeof figure.text, "%.17g", number);
    return figure;
}

static void open_family(struct family *family, char *name, const char *type, const char *help, bool estimate)
{
    family->name = name;
    fprintf(sw_buffer_open(&family->series), "# HELP %s %c%s%s.\n# TYPE %s %s\n", name, toupper(*help),
            help + 1, estimate ? " (an estimate)" : "", name, type);
}

static char *name_of_counter(const struct sw_counter_info *info)
{
    static const char *const own_endings[] = {
        [SW_UNIT_COUNT] = "", [SW_UNIT_BYTES] = "_bytes", [SW_UNIT_NS] = "_ns"};
    static const char *const endings[] = {
        [SW_UNIT_COUNT] = "", [SW_UNIT_BYTES] = "_bytes", [SW_UNIT_NS] = "_seconds"};
    size_t length = strlen(info->name), ending = strlen(own_endings[info->unit]);
    if (length > ending && strcmp(info->name + length - ending, own_endings[info->unit]) == 0)
        length -= ending;
    return sw_format(PREFIX "%.*s%s%s", (int)length, info->name, endings[info->unit],
                     info->type == SW_TOTAL ? "_total" : "");
}

static void open_families(struct scrape *scrape)
{
    for (unsigned counter = 0; counter < SW_COUNTER_COUNT; counter++) {
        const struct sw_counter_info *info = &sw_counters[counter];
        open_family(&scrape->families[counter], name_of_counter(info),
                    info->type == SW_TOTAL ? "counter" : "gauge", info->help, info->estimate);
    }
#define OPEN(id, name, type, help) \
    open_family(&scrape->families[FAMILY_##id], sw_copy_text(PREFIX #name), #type, help, false);
    FAMILIES(OPEN)
}

static void add_part(struct scrape *scrape, unsigned index, const char *part, const char *labels,
                     struct figure value)
{
    const struct family *family = &scrape->families[index];
    scrape->size += (size_t)fprintf(family->series.stream, *labels ? "%s%s{%s} %s\n" : "%s%s%s %s\n",
                                    family->name, part, labels, value.text);
}

static void add(struct scrape *scrape, unsigned index, const char *labels, struct figure value)
{
    add_part(scrape, index, "", labels, value);
}

static char *with_label(const char *labels, const char *name, const char *untrusted)
{
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    fprintf(out, "%s,", labels);
    sw_label_write(out, name, untrusted);
    return sw_buffer_close(&buffer);
}

/* One repeated series would cost Prometheus the whole scrape, and a ring may say anything twice. */
static bool is_new(struct sw_interner *seen, const char *labels)
{
    size_t known = seen->keys.count;
    return sw_intern(seen, labels, strlen(labels)) == known;
}

static void add_rule(struct scrape *scrape, const struct sw_ring_rule *rule, const char *labels)
{
    add(scrape, FAMILY_INCIDENTS, labels, whole(rule->incidents));
    add(scrape, FAMILY_PROBLEMS, labels, whole(sw_ring_rule_problems(rule)));
    for (unsigned is_notice = 0; is_notice <= 1; is_notice++) {
        SW_AUTO_FREE char *of_severity = with_label(labels, "severity", sw_severity_name(is_notice));
        add(scrape, FAMILY_ONGOING, of_severity,
            whole(rule->state == SW_RULE_STATE_ONGOING && (rule->notice != SW_NOTICE_NONE) == is_notice));
    }
    for (int state = 0; state <= SW_RULE_STATE_COOLDOWN; state++) {
        SW_AUTO_FREE char *in_state =
            with_label(labels, "state", sw_rule_state_name(&(struct sw_ring_rule){.state = (uint16_t)state}));
        add(scrape, FAMILY_STATE, in_state, whole(state == rule->state));
    }
}

static void add_rules(struct scrape *scrape, const struct sw_ring_view *view, const char *process)
{
    struct sw_interner seen = {0};
    for (uint32_t i = 0; i < view->header.rule_count; i++) {
        const struct sw_ring_rule *rule = &view->header.rules[i];
        SW_AUTO_FREE char *labels = with_label(process, "kind", sw_incidents[rule->kind].name);
        if (rule->kind == SW_INCIDENT_RULE) {
            SW_AUTO_FREE char *of_kind = labels;
            labels = with_label(of_kind, "rule", sw_ring_rule_name(view, rule));
        }
        if (is_new(&seen, labels))
            add_rule(scrape, rule, labels);
    }
    sw_interner_free(&seen);
}

static void add_bucket(struct scrape *scrape, const char *span, const char *bound, uint64_t count)
{
    SW_AUTO_FREE char *labels = with_label(span, "le", bound);
    add_part(scrape, FAMILY_SPAN, "_bucket", labels, whole(count));
}

static void add_span(struct scrape *scrape, const struct sw_meter_value *value, const char *labels)
{
    uint64_t count = 0, bound_ns = FIRST_BOUND_NS;
    for (uint32_t bucket = 0; bucket < SW_SPAN_BUCKETS; count += value->buckets[bucket++]) {
        if (sw_span_bucket_floor(bucket) != bound_ns || bound_ns > LAST_BOUND_NS)
            continue;
        add_bucket(scrape, labels, seconds(bound_ns).text, count);
        bound_ns *= 2;
    }
    add_bucket(scrape, labels, "+Inf", count);
    add_part(scrape, FAMILY_SPAN, "_sum", labels, seconds(value->total_ns));
    add_part(scrape, FAMILY_SPAN, "_count", labels, whole(count));
}

static void add_meters(struct scrape *scrape, int ring, const char *process)
{
    struct sw_ring_meters meters;
    if (sw_ring_read_meters(ring, &meters) != 0)
        return;
    struct sw_interner seen[SW_METER_TYPE_COUNT] = {0};
    SW_EACH(meter, &meters) {
        SW_AUTO_FREE char *labels = with_label(process, "name", meter->name);
        bool is_first = meter->type < SW_METER_TYPE_COUNT && is_new(&seen[meter->type], labels);
        if (is_first && meter->type == SW_METER_COUNTER)
            add(scrape, FAMILY_COUNTER, labels, whole(meter->latest.count));
        else if (is_first && meter->type == SW_METER_GAUGE)
            add(scrape, FAMILY_GAUGE, labels, real(meter->latest.level));
        else if (is_first)
            add_span(scrape, &meter->latest, labels);
    }
    if (meters.count || meters.refused)
        add(scrape, FAMILY_REFUSED, process, whole(meters.refused));
    for (unsigned type = 0; type < SW_METER_TYPE_COUNT; type++)
        sw_interner_free(&seen[type]);
    sw_ring_meters_free(&meters);
}

static void add_figures(struct scrape *scrape, const struct sw_ring_view *view, const char *labels)
{
    for (unsigned counter = 0; counter < SW_COUNTER_COUNT && counter < view->header.counter_count; counter++)
        add(scrape, counter, labels,
            (sw_counters[counter].unit == SW_UNIT_NS ? seconds : whole)(view->latest.counters[counter]));
    uint64_t now_ns = (uint64_t)sw_now_ms() * SW_MILLISECOND_NS, then_ns = view->latest.time_ns;
    add(scrape, FAMILY_AGE, labels, seconds(now_ns > then_ns ? now_ns - then_ns : 0));
}

/* Processes of two pid namespaces can have one pid. */
static void add_process(struct scrape *scrape, const struct sw_member *member, bool shares_pid)
{
    SW_AUTO_FREE char *labels = shares_pid ? sw_format("%s,pid=\"%u\",ring=\"%s\"", member->labels,
                                                       member->pid, whole(member->file.st_ino).text)
                                           : sw_format("%s,pid=\"%u\"", member->labels, member->pid);
    add(scrape, FAMILY_START, labels, seconds(member->view.header.started_realtime_ns));
    if (member->view.header.published)
        add_figures(scrape, &member->view, labels);
    add_rules(scrape, &member->view, labels);
    add_meters(scrape, member->ring, labels);
}

static size_t add_processes(struct scrape *scrape, struct sw_fleet *fleet)
{
    size_t count = 0;
    int64_t began_ms = sw_now_ms();
    SW_EACH(member, &fleet->members) {
        if (scrape->size > MAX_SCRAPE_SIZE || !sw_member_read(*member, began_ms))
            continue;
        add_process(scrape, *member, member > fleet->members.items && member[-1]->pid == (*member)->pid);
        count++;
    }
    return count;
}

/* Crash series have no pid, so that the series outlives the process. */
static void add_crashes(struct scrape *scrape, const struct sw_fleet *fleet)
{
    struct sw_interner seen = {0};
    SW_EACH(crashes, &fleet->crashes) {
        sw_intern_text(&seen, crashes->labels);
        add(scrape, FAMILY_CRASHES, crashes->labels, whole(crashes->count));
        add(scrape, FAMILY_LAST_CRASH, crashes->labels, real(crashes->latest_s));
    }
    SW_EACH(member, &fleet->members)
        if (is_new(&seen, (*member)->labels))
            add(scrape, FAMILY_CRASHES, (*member)->labels, whole(0));
    sw_interner_free(&seen);
}

struct sw_reply sw_metrics_reply(struct sw_fleet *fleet)
{
    struct scrape scrape = {0};
    open_families(&scrape);
    size_t count = add_processes(&scrape, fleet);
    add_crashes(&scrape, fleet);
    SW_AUTO_FREE char *common = sw_labels_of_program(NULL, "", fleet->labels);
    add(&scrape, FAMILY_PROCESSES, common, whole(count));
    add(&scrape, FAMILY_LEFT_OUT, common, whole(fleet->left_out + fleet->members.count - count));

    struct sw_buffer body;
    FILE *out = sw_buffer_open(&body);
    for (struct family *family = scrape.families; family < scrape.families + FAMILY_COUNT; family++) {
        SW_AUTO_FREE char *text = sw_buffer_close(&family->series);
        fwrite(text, 1, family->series.size, out);
        free(family->name);
    }
    return sw_reply_of(SW_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", &body);
}
