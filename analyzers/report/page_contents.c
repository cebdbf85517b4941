/* What index.html shows of the run. A process's part is kept until its recording changes. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/report/page.h"

#define MAX_SHOWN 32
#define MAX_IN_FULL 4
/* While the program runs, a report may be waiting; parts that are not made in this time are made later. */
#define PATIENCE_NS 200000000U

typedef SW_ARRAY(struct sw_run_process *) process_list;

static int most_important_first(const void *left, const void *right)
{
    const struct sw_run_process *a = *(struct sw_run_process *const *)left;
    const struct sw_run_process *b = *(struct sw_run_process *const *)right;
    int order = SW_COMPARE(b->incidents.count > 0, a->incidents.count > 0);
    if (!order)
        order = SW_COMPARE(b->totals[SW_COUNTER_CPU_NS], a->totals[SW_COUNTER_CPU_NS]);
    return order ? order : SW_COMPARE(b->head.realtime_ns, a->head.realtime_ns);
}

/* The program that the run began with is always shown. */
static void keep_the_root(process_list *sorted)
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

static void renew_part(const struct sw_reporter *reporter, struct sw_run_process *process, bool is_brief,
                       bool finishing)
{
    struct sw_recording *reopened =
        process->recording ? NULL : sw_run_open_recording(reporter, process->file);
    if (reopened)
        sw_recording_update(reopened);
    else if (!process->recording)
        return;
    struct sw_page_process part = {.id = process->file,
                                   .recording = reopened ? reopened : process->recording,
                                   .symbols = reporter->symbols,
                                   .filter = sw_filter_of_run(reporter),
                                   .is_brief = is_brief,
                                   .is_quick = !finishing};
    SW_EACH(incident, &part.recording->incidents) {
        const struct sw_run_incident *entry = sw_run_entry_of(reporter, process, incident);
        if (entry && entry->json && incident->head.kind == entry->shown.kind)
            *SW_PUSH(&part.marks) = (struct sw_page_mark){incident, entry->shown.number, entry->shown.status,
                                                          entry->shown.summary};
    }
    free(process->page_part);
    process->page_part = sw_page_process(&part);
    process->page_part_is_stale = false;
    free(part.marks.items);
    if (reopened)
        sw_recording_close(reopened);
}

static void add_processes(struct sw_page *page, struct sw_reporter *reporter, bool finishing)
{
    process_list sorted = {0};
    SW_EACH(process, &reporter->processes)
        if ((*process)->readable)
            *SW_PUSH(&sorted) = *process;
    SW_SORT(&sorted, most_important_first);
    keep_the_root(&sorted);
    uint64_t deadline_ns = sw_run_now_ns() + PATIENCE_NS;
    for (size_t rank = 0; rank < sorted.count; rank++) {
        struct sw_run_process *process = sorted.items[rank];
        bool is_due = !process->page_part || process->page_part_is_stale;
        if (rank >= MAX_SHOWN) {
            free(process->page_part);
            process->page_part = NULL;
        } else if (finishing || (is_due && sw_run_now_ns() < deadline_ns)) {
            renew_part(reporter, process, rank >= MAX_IN_FULL, finishing);
        }
        if (process->page_part)
            *SW_PUSH(&page->processes) = process->page_part;
    }
    free(sorted.items);
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static struct sw_page_place place_of(const json_t *blame)
{
    /* Nobody can open an offset in a stripped file. */
    const json_t *caller = json_object_get(blame, "named_caller");
    const json_t *frame = *text_of(caller, "function") ? caller : blame;
    return (struct sw_page_place){text_of(frame, "function"), text_of(frame, "file"),
                                  text_of(frame, "module"), (unsigned)number_of(frame, "line"),
                                  frame != blame};
}

static int by_number(const void *a, const void *b)
{
    return SW_COMPARE(((const struct sw_page_finding *)a)->number,
                      ((const struct sw_page_finding *)b)->number);
}

static void add_findings(struct sw_page *page, const struct sw_reporter *reporter, const json_t *incidents)
{
    SW_EACH(entry, &reporter->incidents) {
        const struct sw_reported_incident *shown = &entry->shown;
        if (entry->json)
            *SW_PUSH(&page->findings) = (struct sw_page_finding){
                .number = shown->number,
                .cause = (unsigned)number_of(sw_summary_cause_of(incidents, entry->json), "number"),
                .is_requested = shown->kind == SW_INCIDENT_MANUAL,
                .pid = shown->pid,
                .kind = sw_incidents[shown->kind].name,
                .status = sw_status_name(shown->status),
                .summary = shown->summary,
                .program = text_of(entry->json, "program"),
                .folder = shown->folder,
                .place = place_of(json_object_get(entry->json, "blame")),
                .section = entry->page_part};
    }
    SW_SORT(&page->findings, by_number);
}

static void remark(struct sw_page *page, const char *label, const char *text)
{
    *SW_PUSH(&page->remarks) = (struct sw_page_remark){label, sw_copy_text(text)};
}

static void remark_on_counts(struct sw_page *page, const char *label, json_t *counts)
{
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        const json_t *value = json_object_iter_value(at);
        if (json_number_value(value) == 0 && !json_is_string(value))
            continue;
        SW_AUTO_FREE char *text =
            sw_format("%s %s", json_object_iter_key(at),
                      json_is_string(value) ? json_string_value(value)
                                            : sw_format_count(json_number_value(value)).text);
        for (char *letter = text; (letter = strchr(letter, '_'));)
            *letter = ' ';
        remark(page, label, text);
    }
}

static void remark_on_each(struct sw_page *page, const char *label, const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences); i++)
        remark(page, label, json_string_value(json_array_get(sentences, i)));
}

static void add_remarks(struct sw_page *page, const json_t *summary)
{
    remark_on_counts(page, "Dropped", json_object_get(summary, "dropped"));
    remark_on_counts(page, "Incidents suppressed", json_object_get(summary, "suppressed"));
    const json_t *notes = json_object_get(summary, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        remark(page, strstr(text_of(note, "kind"), "-off") ? "Switched off" : "Note", text_of(note, "text"));
    }
    remark_on_each(page, "Warning", json_object_get(summary, "warnings"));
    remark_on_each(page, "Unnamed frames", json_object_get(summary, "unresolved"));
}

static struct sw_page_program program_of(const json_t *process)
{
    if (!process)
        return (struct sw_page_program){0};
    const json_t *end = json_object_get(process, "end");
    return (struct sw_page_program){.name = text_of(process, "program"),
                                    .started = text_of(process, "started"),
                                    .end = sw_summary_end_text(end),
                                    .ended_well = number_of(end, "status") == 0 &&
                                                  number_of(end, "signal") == 0 &&
                                                  strcmp(text_of(end, "how"), "unknown") != 0,
                                    .pid = (uint32_t)number_of(process, "pid"),
                                    .watched_ns = number_of(process, "seconds") * 1e9};
}

void sw_run_write_page(FILE *out, struct sw_reporter *reporter, size_t room, bool finishing)
{
    const struct sw_view *view = &reporter->view;
    struct sw_page page = {.is_running = sw_reporter_is_recording(reporter),
                           .is_filtered = *view->include || *view->exclude || *view->threads ||
                                          view->from_ns || view->to_ns};
    add_processes(&page, reporter, finishing);
    json_t *summary = sw_run_summary(reporter);
    const json_t *processes = json_object_get(summary, "processes"),
                 *totals = json_object_get(summary, "totals");
    page.program = program_of(sw_summary_main_process(processes));
    page.cpu_ns = number_of(totals, "cpu_ns");
    page.peak_resident_bytes = number_of(totals, "peak_resident_bytes");
    page.recordings = json_array_size(processes);
    page.brief_processes = (size_t)number_of(summary, "brief_processes");
    add_findings(&page, reporter, json_object_get(summary, "incidents"));
    add_remarks(&page, summary);
    sw_page_write(out, &page, room);
    SW_EACH(each, &page.remarks)
        free(each->text);
    free(page.remarks.items);
    free(page.findings.items);
    free(page.processes.items);
    free(page.program.end);
    json_decref(summary);
}
