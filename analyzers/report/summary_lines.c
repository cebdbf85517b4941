/* The few lines that close a run. */
#include <stdlib.h>
#include <string.h>

#include "agent/arch/symbol_versions.h"
#include "analyzers/base/short_name.h"
#include "analyzers/report/blind_spot.h"
#include "analyzers/report/page.h"
#include "analyzers/report/summary.h"

#define INCIDENTS_SHOWN 5
#define NOTICES_SHOWN 3
#define NOTES_SHOWN 4

char *sw_end_text(const struct sw_process_end *end)
{
    if (end->how == SW_ENDING_EXIT)
        return sw_format("exited with status %d", end->status);
    if (end->how == SW_ENDING_SIGNAL)
        return sw_format("was killed by %s%s%s", sw_format_signal(end->status).text,
                         *end->sent_for.text ? ", which selfwatch sent for incident " : "",
                         end->sent_for.text);
    if (end->how == SW_ENDING_RUNNING)
        return sw_copy_text("is still running");
    return sw_copy_text(end->how == SW_ENDING_UNKNOWN
                            ? "ended without recording an exit (it may have been killed)"
                            : "went on unwatched");
}

char *sw_named_count_text(const struct sw_named_count *count)
{
    const char *noun = count->noun;
    const char *ending = count->count == 1 ? "" : noun[strlen(noun) - 1] == 's' ? "es" : "s";
    return sw_format("%s %s%s %s", sw_format_count(count->count).text, noun, ending, count->detail);
}

static void say_exact_heap(const struct sw_reporter *reporter, const struct sw_exact_heap *heap)
{
    if (heap->has_exit)
        sw_run_say(reporter, SW_LINE_SUMMARY,
                   "left on the heap at exit: %s bytes in %s block%s (profile/heap.svg)",
                   sw_format_count(heap->bytes_at_exit).text, sw_format_count(heap->blocks_at_exit).text,
                   heap->blocks_at_exit == 1 ? "" : "s");
    if (heap->peak_bytes > 0)
        sw_run_say(reporter, SW_LINE_SUMMARY, "the heap's peak: %s bytes (profile/peak.svg)",
                   sw_format_count(heap->peak_bytes).text);
}

static void say_processes(const struct sw_run_summary *summary)
{
    const struct sw_reporter *reporter = summary->reporter;
    const struct sw_run_process *process = summary->main;
    if (!process) {
        sw_run_say(reporter, SW_LINE_SUMMARY, "nothing was recorded");
        return;
    }
    struct sw_process_end end = sw_run_end_of(reporter, process);
    SW_AUTO_FREE char *ended = sw_end_text(&end);
    SW_AUTO_FREE char *others =
        summary->processes.count > 1 ? sw_format(" in %zu recordings", summary->processes.count) : NULL;
    int brief = summary->brief_processes;
    SW_AUTO_FREE char *left_out = brief ? sw_format(", not counting %s child process%s too brief to record",
                                                    sw_format_count(brief).text, brief == 1 ? "" : "es")
                                        : NULL;
    sw_run_say(reporter, SW_LINE_SUMMARY,
               "%s (pid %u) %s; watched for %s: %s of CPU and at most %s resident%s%s", process->program,
               process->head.pid, ended, sw_format_duration(sw_run_seconds_of(process) * 1e9).text,
               sw_format_duration((double)summary->totals[SW_COUNTER_CPU_NS]).text,
               sw_format_size((double)summary->totals[SW_COUNTER_RESIDENT_BYTES]).text, others ?: "",
               left_out ?: "");
    say_exact_heap(reporter, &process->exact_heap);
}

/* The launcher has said its own notes already, and many processes tend to have the same note. */
static void say_notes(const struct sw_run_summary *summary)
{
    struct sw_interner said = {0};
    SW_EACH(note, &summary->notes) {
        size_t count = said.keys.count;
        bool matters = note->kind != SW_NOTE_INFO && note->kind <= SW_NOTE_AGENT_OFF;
        if (matters && count <= NOTES_SHOWN && sw_intern(&said, note->text, strlen(note->text)) == count)
            sw_run_say(summary->reporter, SW_LINE_SUMMARY, "note: %s",
                       count < NOTES_SHOWN ? note->text : "more in summary.json");
    }
    sw_interner_free(&said);
}

static void say_dropped(const struct sw_run_summary *summary)
{
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    SW_EACH(dropped, &summary->dropped)
        if (dropped->count > 0) {
            SW_AUTO_FREE char *one = sw_named_count_text(dropped);
            fprintf(out, "%s%s", ftell(out) ? "; " : "", one);
        }
    if (ftell(out) && summary->last_error)
        fprintf(out, " (%s)", summary->last_error);
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    if (*text)
        sw_run_say(summary->reporter, SW_LINE_SUMMARY, "dropped: %s", text);
}

static void say_why_unwatched(const struct sw_run_summary *summary)
{
    static const struct {
        const char *key, *cause;
    } causes[] = {
        {"sandboxed_processes", "a seccomp filter"},
        {"cramped_processes", "a lack of address space"},
        {"foreign_processes", "a loader that could not load the agent (32-bit, musl, or no access to it)"},
        {"traced_processes", "a debugger or tracer within the run"},
        {"emulated_processes", "an emulator such as qemu-user or valgrind"},
        {"old_glibc_processes", "a glibc before " SW_MIN_GLIBC},
        {"threadless_processes", "a limit that left no thread for the agent"}};
    for (size_t i = 0; i < SW_COUNT_OF(causes); i++)
        SW_EACH(dropped, &summary->dropped)
            if (dropped->count > 0 && strcmp(dropped->name, causes[i].key) == 0)
                sw_run_say(
                    summary->reporter, SW_LINE_SUMMARY, "note: %s process%s ran unwatched, because of %s",
                    sw_format_count(dropped->count).text, dropped->count == 1 ? "" : "es", causes[i].cause);
}

static void say_incident(const struct sw_reporter *reporter, const struct sw_run_incident *incident,
                         const char *lead)
{
    const struct sw_reported_incident *shown = &incident->shown;
    sw_run_say(reporter, SW_LINE_SUMMARY, "  %s%03u-%s (%s): %s", lead, shown->number,
               sw_incidents[shown->kind].name, sw_status_text(shown->status, shown->process_ended),
               incident->headline);
}

static void say_problems(const struct sw_run_summary *summary, size_t count)
{
    const struct sw_reporter *reporter = summary->reporter;
    size_t said = 0;
    SW_EACH(incident, &summary->incidents) {
        if (said >= INCIDENTS_SHOWN || (*incident)->shown.notice || sw_run_cause_of(reporter, *incident))
            continue;
        say_incident(reporter, *incident, "");
        said++;
        SW_EACH(other, &summary->incidents)
            if (sw_run_cause_of(reporter, *other) == *incident) {
                say_incident(reporter, *other, "  which caused ");
                said++;
            }
    }
    if (count > said)
        sw_run_say(reporter, SW_LINE_SUMMARY, "  and %zu more, in summary.json", count - said);
}

static void write_notice(FILE *out, const struct sw_run_incident *incident)
{
    const struct sw_reported_incident *shown = &incident->shown;
    fprintf(out, "%03u-%s in %s (", shown->number, sw_incidents[shown->kind].name, shown->program);
    for (const char *letter = sw_notice_info(shown->notice)->name; *letter; letter++)
        fputc(*letter == '-' ? ' ' : *letter, out);
    const json_t *blame = json_object_get(incident->json, "blame");
    const char *function = json_string_value(json_object_get(blame, "function"));
    const char *caller =
        json_string_value(json_object_get(json_object_get(blame, "named_caller"), "function"));
    if (shown->notice == SW_NOTICE_BATCH_JOB && function) {
        SW_AUTO_FREE char *name = sw_short_name(caller ?: function);
        fprintf(out, ", hottest %s %s", caller ? "under" : "in", name);
    }
    fputc(')', out);
}

/* Those about CPU time come first, since they name a batch job's hottest function. */
static void say_notices(const struct sw_run_summary *summary, size_t count)
{
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    size_t said = 0;
    for (int wants_cpu = 1; wants_cpu >= 0; wants_cpu--)
        SW_EACH(incident, &summary->incidents)
            if ((*incident)->shown.notice && ((*incident)->shown.kind == SW_INCIDENT_CPU) == wants_cpu &&
                said < NOTICES_SHOWN) {
                fputs(said++ ? ", " : "", out);
                write_notice(out, *incident);
            }
    if (count > said)
        fprintf(out, " and %zu more", count - said);
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    sw_run_say(summary->reporter, SW_LINE_SUMMARY, "  notice%s (true, but expected): %s", sw_plural(count),
               text);
}

static void say_incidents(const struct sw_run_summary *summary)
{
    const struct sw_reporter *reporter = summary->reporter;
    size_t count = summary->incidents.count;
    size_t problems = 0;
    size_t notices = 0;
    SW_EACH(incident, &summary->incidents) {
        notices += (*incident)->shown.notice != 0;
        problems += !(*incident)->shown.notice && !sw_run_cause_of(reporter, *incident);
    }
    const char *where = reporter->removed ? "nothing could be saved in" : "output is in";
    const char *scope = summary->incomplete ? " in what was recorded" : "";
    if (count == 0)
        sw_run_say(reporter, SW_LINE_SUMMARY, "no incidents%s; %s %s", scope, where, reporter->path);
    else if (notices == count)
        sw_run_say(reporter, SW_LINE_SUMMARY, "no problems%s; %s %s", scope, where, reporter->path);
    else if (notices)
        sw_run_say(reporter, SW_LINE_SUMMARY, "%zu problem%s and %zu notice%s; %s %s", problems,
                   sw_plural(problems), notices, sw_plural(notices), where, reporter->path);
    else if (problems < count)
        sw_run_say(reporter, SW_LINE_SUMMARY, "%zu problem%s in %zu incidents; %s %s", problems,
                   sw_plural(problems), count, where, reporter->path);
    else
        sw_run_say(reporter, SW_LINE_SUMMARY, "%zu incident%s; %s %s", count, sw_plural(count), where,
                   reporter->path);
    say_problems(summary, count - notices);
    if (notices)
        say_notices(summary, notices);
    if (reporter->page.is_current)
        sw_run_say(reporter, SW_LINE_SUMMARY, "the whole run on one page: %s/" SW_PAGE_FILE, reporter->path);
}

void sw_run_say_summary(const struct sw_run_summary *summary)
{
    if (summary->incomplete && (summary->main || summary->incomplete != sw_run_root_unwatched))
        sw_run_say(summary->reporter, SW_LINE_SUMMARY, "this run is incomplete: %s", summary->incomplete);
    say_processes(summary);
    sw_run_say_io(summary);
    say_notes(summary);
    say_why_unwatched(summary);
    say_dropped(summary);
    SW_EACH(kind, &summary->suppressed)
        sw_run_say(summary->reporter, SW_LINE_SUMMARY, "suppressed: %.0f %s incident%s", kind->count,
                   kind->name, sw_plural((uint64_t)kind->count));
    /* "No incidents" would be a false comfort if nothing was watched. */
    if (summary->main || summary->reporter->incidents.count)
        say_incidents(summary);
}
