/* What index.html shows of the run. A process's part is kept until its recording changes. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/report/page.h"
#include "analyzers/report/summary.h"

#define MAX_SHOWN 32
#define MAX_IN_FULL 4
/* While the program runs, a report may be waiting; parts that are not made in this time are made later. */
#define TIME_BUDGET_NS 200000000U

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

/* The main process is always shown. */
static void keep_main(process_list *sorted, const struct sw_run_process *main_process)
{
    for (size_t i = MAX_SHOWN; i < sorted->count; i++)
        if (sorted->items[i] == main_process) {
            struct sw_run_process *process = sorted->items[i];
            sorted->items[i] = sorted->items[MAX_SHOWN - 1];
            sorted->items[MAX_SHOWN - 1] = process;
        }
}

static void renew_part(const struct sw_reporter *reporter, struct sw_run_process *process, bool is_brief,
                       bool finishing)
{
    struct sw_recording *reopened = process->recording ? NULL : sw_run_reread(reporter, process);
    if (!reopened && !process->recording)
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
            *SW_PUSH(&part.marks) =
                (struct sw_page_mark){incident, entry->shown.number, entry->shown.status, entry->headline};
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
    keep_main(&sorted, sw_run_main_process(reporter));
    uint64_t deadline_ns = sw_run_now_ns() + TIME_BUDGET_NS;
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

static void add_findings(struct sw_page *page, const struct sw_run_summary *summary)
{
    SW_EACH(each, &summary->incidents) {
        const struct sw_run_incident *entry = *each, *cause = sw_run_cause_of(summary->reporter, entry);
        const struct sw_reported_incident *shown = &entry->shown;
        const struct sw_notice_info *notice = sw_notice_info(shown->notice);
        *SW_PUSH(&page->findings) =
            (struct sw_page_finding){.number = shown->number,
                                     .cause = cause ? cause->shown.number : 0,
                                     .notice = notice ? notice->reason : NULL,
                                     .pid = shown->pid,
                                     .kind = sw_incidents[shown->kind].name,
                                     .status = sw_status_text(shown->status, shown->process_ended),
                                     .summary = entry->headline,
                                     .program = shown->program,
                                     .folder = shown->folder,
                                     .place = entry->page_place,
                                     .section = entry->page_part};
    }
}

static void remark(struct sw_page *page, const char *label, const char *text)
{
    *SW_PUSH(&page->remarks) = (struct sw_page_remark){label, sw_copy_text(text)};
}

static void remark_on_each(struct sw_page *page, const char *label, const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences); i++)
        remark(page, label, json_string_value(json_array_get(sentences, i)));
}

static void add_remarks(struct sw_page *page, const struct sw_run_summary *summary)
{
    SW_EACH(each, &summary->dropped)
        if (each->count > 0)
            *SW_PUSH(&page->remarks) = (struct sw_page_remark){"Dropped", sw_named_count_text(each)};
    if (summary->last_error)
        *SW_PUSH(&page->remarks) =
            (struct sw_page_remark){"Dropped", sw_format("last error %s", summary->last_error)};
    SW_EACH(kind, &summary->suppressed)
        *SW_PUSH(&page->remarks) = (struct sw_page_remark){
            "Incidents suppressed", sw_format("%s %s", kind->name, sw_format_count(kind->count).text)};
    SW_EACH(note, &summary->notes) {
        bool is_off = note->kind == SW_NOTE_FEATURE_OFF || note->kind == SW_NOTE_AGENT_OFF;
        remark(page, is_off ? "Switched off" : "Note", note->text);
    }
    remark_on_each(page, "Warning", summary->reporter->warnings);
    remark_on_each(page, "Unnamed frames", summary->reporter->unresolved);
}

static struct sw_page_program program_of(const struct sw_run_summary *summary, const char *started)
{
    const struct sw_run_process *process = summary->main;
    struct sw_process_end end = sw_run_end_of(summary->reporter, process);
    bool has_status = end.how == SW_ENDING_EXIT || end.how == SW_ENDING_SIGNAL;
    return (struct sw_page_program){.name = process->program,
                                    .started = started,
                                    .end = sw_end_text(&end),
                                    .ended_well = has_status ? end.status == 0 : end.how != SW_ENDING_UNKNOWN,
                                    .pid = process->head.pid,
                                    .watched_ns = sw_run_seconds_of(process) * 1e9};
}

void sw_run_write_page(FILE *out, struct sw_reporter *reporter, size_t room, bool finishing)
{
    const struct sw_view *view = &reporter->view;
    struct sw_page page = {.is_running = sw_reporter_is_recording(reporter),
                           .is_filtered = *view->include || *view->exclude || *view->threads ||
                                          view->from_ns || view->to_ns};
    add_processes(&page, reporter, finishing);
    struct sw_run_summary summary = sw_run_summarize(reporter);
    struct sw_words started = sw_format_time(summary.main ? summary.main->head.realtime_ns : 0);
    if (summary.main)
        page.program = program_of(&summary, started.text);
    page.cpu_ns = (double)summary.totals[SW_COUNTER_CPU_NS];
    page.peak_resident_bytes = (double)summary.totals[SW_COUNTER_RESIDENT_BYTES];
    page.incomplete = summary.incomplete;
    page.recordings = summary.processes.count;
    page.brief_processes = (size_t)summary.brief_processes;
    add_findings(&page, &summary);
    add_remarks(&page, &summary);
    sw_page_write(out, &page, room);
    SW_EACH(each, &page.remarks)
        free(each->text);
    free(page.remarks.items);
    free(page.findings.items);
    free(page.processes.items);
    free(page.program.end);
    sw_run_summary_free(&summary);
}
