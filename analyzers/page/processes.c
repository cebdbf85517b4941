/* Which processes the page shows. Each one's part is kept until its recording changes. */
#include <stdlib.h>

#include "analyzers/page/html.h"
#include "analyzers/page/parts.h"

#define MAX_SHOWN 32
#define MAX_IN_FULL 4
/* While the program runs, a report may be waiting; parts that are not made in this time are made later. */
#define PATIENCE_NS 200000000U
#define SAMPLES_WHILE_RUNNING 100000

static const struct sw_page_detail full = {.points = 720, .nodes = 12000, .rows = 60000, .samples = SIZE_MAX};
static const struct sw_page_detail brief = {.points = 240, .nodes = 1000, .rows = 3000, .samples = SIZE_MAX};

static int most_telling_first(const void *left, const void *right)
{
    const struct sw_run_process *a = *(struct sw_run_process *const *)left;
    const struct sw_run_process *b = *(struct sw_run_process *const *)right;
    int order = SW_COMPARE(b->incidents.count > 0, a->incidents.count > 0);
    if (!order)
        order = SW_COMPARE(b->totals[SW_COUNTER_CPU_NS], a->totals[SW_COUNTER_CPU_NS]);
    return order ? order : SW_COMPARE(b->head.realtime_ns, a->head.realtime_ns);
}

/* The program that the run began with is always shown. */
static void keep_the_root(sw_page_process_list *sorted)
{
    for (size_t i = MAX_SHOWN; i < sorted->count; i++) {
        struct sw_run_process *process = sorted->items[i];
        if (process->head.flags & SW_PROCESS_ROOT && process->ending != SW_ENDING_EXEC) {
            sorted->items[i] = sorted->items[MAX_SHOWN - 1];
            sorted->items[MAX_SHOWN - 1] = process;
            return;
        }
    }
}

static void add_marks(json_t *part, const struct sw_reporter *reporter, const struct sw_run_process *process,
                      const struct sw_recording *recording)
{
    json_t *marks = sw_json_array_at(part, "incidents");
    double started_ns = (double)recording->process.started_ns;
    SW_EACH(incident, &recording->incidents) {
        uint64_t place = sw_map_get(&process->incidents, incident->number);
        const struct sw_run_incident *entry = place ? &reporter->incidents.items[place - 1] : NULL;
        if (!entry || !entry->json)
            continue;
        uint64_t end_ns =
            entry->shown.status == SW_STATUS_ONGOING ? recording->last_ns : incident->changed_ns;
        json_t *mark = sw_json_append_object(marks);
        sw_json_set_number(mark, "number", entry->shown.number);
        sw_json_set_text(mark, "kind", sw_incidents[entry->shown.kind].name);
        sw_json_set_text(mark, "summary", entry->shown.summary);
        sw_json_set_number(mark, "fromMs", ((double)incident->head.began_ns - started_ns) / 1e6);
        sw_json_set_number(mark, "capturedMs", ((double)incident->head.captured_ns - started_ns) / 1e6);
        sw_json_set_number(mark, "toMs", ((double)end_ns - started_ns) / 1e6);
        char *series = sw_page_tripped_series(recording, incident);
        if (*series)
            sw_json_set_text(mark, "counter", series);
        free(series);
    }
}

static char *make_part(const struct sw_reporter *reporter, const struct sw_run_process *process,
                       const struct sw_recording *recording, struct sw_page_detail detail, bool finishing)
{
    struct sw_filter filter = sw_filter_of_run(reporter);
    /* DWARF is slow to load, and adds only inlined frames. At the end profile/ has needed it anyway. */
    struct sw_tracer tracer = {.symbols = reporter->symbols, .filter = &filter, .names_only = !finishing};
    if (!finishing)
        detail.samples = SAMPLES_WHILE_RUNNING;
    json_t *part = json_object();
    sw_json_set_text(part, "id", process->file);
    sw_json_set_text(part, "program", recording->process.program);
    sw_json_set_number(part, "pid", process->head.pid);
    sw_json_set_number(part, "startedMs", (double)process->head.realtime_ns / 1e6);
    json_object_set_new(part, "namesOnly", json_boolean(tracer.names_only));
    sw_page_add_series(part, recording, detail.points);
    add_marks(part, reporter, process, recording);
    json_object_set_new(part, "profiles", sw_page_profiles(&tracer, recording, &detail));
    sw_tracer_free(&tracer);
    return sw_html_data("process-data", part);
}

static void renew_part(const struct sw_reporter *reporter, struct sw_run_process *process,
                       const struct sw_page_detail *detail, bool finishing)
{
    struct sw_recording *reopened =
        process->recording ? NULL : sw_run_open_recording(reporter, process->file);
    if (reopened)
        sw_recording_update(reopened);
    else if (!process->recording)
        return;
    free(process->page_part);
    process->page_part =
        make_part(reporter, process, reopened ? reopened : process->recording, *detail, finishing);
    process->page_part_is_stale = false;
    if (reopened)
        sw_recording_close(reopened);
}

sw_page_process_list sw_page_choose_processes(struct sw_reporter *reporter, bool finishing)
{
    sw_page_process_list sorted = {0};
    SW_EACH(process, &reporter->processes)
        if ((*process)->readable)
            *SW_PUSH(&sorted) = *process;
    SW_SORT(&sorted, most_telling_first);
    keep_the_root(&sorted);
    uint64_t deadline_ns = sw_run_now_ns() + PATIENCE_NS;
    size_t shown = 0;
    for (size_t rank = 0; rank < sorted.count; rank++) {
        struct sw_run_process *process = sorted.items[rank];
        bool is_due = !process->page_part || process->page_part_is_stale;
        if (rank >= MAX_SHOWN) {
            free(process->page_part);
            process->page_part = NULL;
        } else if (finishing || (is_due && sw_run_now_ns() < deadline_ns)) {
            renew_part(reporter, process, rank < MAX_IN_FULL ? &full : &brief, finishing);
        }
        if (process->page_part)
            sorted.items[shown++] = process;
    }
    sorted.count = shown;
    return sorted;
}
