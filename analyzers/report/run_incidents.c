/* Numbers the incidents of all processes, and saves and announces their reports. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/base/memory.h"
#include "analyzers/diagnose/causes.h"
#include "analyzers/diagnose/render/diagnose.h"
#include "analyzers/diagnose/render/report.h"
#include "analyzers/report/page.h"
#include "analyzers/report/state.h"

/* Incidents are numbered in the order they are found, and two processes may race. Keeping the numbers beside
 * the recordings lets a rebuild give the same ones, also after an old incident has been trimmed away. */
#define NUMBERS_FILE "incidents.json"
#define MAX_NUMBER 1000000000

struct due {
    struct sw_run_process *process;
    const struct sw_incident *incident;
    uint64_t realtime_ns;
    struct sw_incident capture; /* the incident, as of its latest capture that is not suppressed */
};
typedef SW_ARRAY(struct due) due_list;

struct sw_run_incident *sw_run_entry_of(const struct sw_reporter *reporter,
                                        const struct sw_run_process *process,
                                        const struct sw_incident *incident)
{
    uint64_t place = sw_map_get(&process->incidents, incident->number);
    return place ? &reporter->incidents.items[place - 1] : NULL;
}

bool sw_run_has_unsaved_incident(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    if (!process->recording)
        return false;
    SW_EACH(incident, &process->recording->incidents) {
        const struct sw_run_incident *entry = sw_run_entry_of(reporter, process, incident);
        if (entry && (entry->saved != incident->revision || entry->has_new_steps) &&
            !sw_map_get(&process->suppressed, incident->number))
            return true;
    }
    return false;
}

static bool has_outlived_process(const struct sw_run_incident *entry, const struct sw_run_process *process)
{
    return entry->json && entry->shown.process_ended != sw_process_ended(process->recording);
}

static void find_due(struct sw_reporter *reporter, struct sw_run_process *process, bool retry, due_list *dues)
{
    sw_run_load_actions(reporter, process);
    SW_EACH(incident, &process->recording->incidents) {
        const struct sw_run_incident *entry = sw_run_entry_of(reporter, process, incident);
        struct sw_incident capture;
        if ((!entry || entry->has_new_steps || has_outlived_process(entry, process) ||
             (retry ? entry->saved : entry->announced) != incident->revision) &&
            sw_run_incident_counts(reporter, process, incident, &capture))
            *SW_PUSH(dues) =
                (struct due){process, incident,
                             sw_recording_realtime(process->recording, incident->first_captured_ns), capture};
    }
}

static int earliest_first(const void *left, const void *right)
{
    const struct due *a = left;
    const struct due *b = right;
    if (a->realtime_ns != b->realtime_ns)
        return SW_COMPARE(a->realtime_ns, b->realtime_ns);
    int order = SW_COMPARE(a->process->head.pid, b->process->head.pid);
    return order ? order : SW_COMPARE(a->incident->number, b->incident->number);
}

static unsigned stored_number(const json_t *value)
{
    json_int_t number = json_integer_value(value);
    return number > 0 && number <= MAX_NUMBER ? (unsigned)number : 0;
}

static unsigned highest_number(json_t *numbers)
{
    unsigned highest = 0;
    for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at))
        if (stored_number(json_object_iter_value(at)) > highest)
            highest = stored_number(json_object_iter_value(at));
    return highest;
}

static char *key_of(const struct sw_run_process *process, const struct sw_incident *incident)
{
    SW_AUTO_FREE char *file = sw_text_safe(process->file, SW_TEXT_PLAIN);
    return sw_format("%s#%u", file, incident->number);
}

void sw_run_remove_old_report(const struct sw_reporter *reporter, const struct sw_run_process *process,
                              const struct sw_incident *incident)
{
    int recordings = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
    int incidents = sw_folder_open(reporter->directory, "incidents");
    json_t *numbers = sw_json_load(recordings, NUMBERS_FILE);
    SW_AUTO_FREE char *key = key_of(process, incident);
    unsigned number = stored_number(json_object_get(numbers, key));
    SW_AUTO_FREE char *name = sw_format("%03u-%s", number, sw_incidents[incident->head.kind].name);
    if (number && incidents >= 0)
        sw_run_remove_folder(incidents, name);
    json_decref(numbers);
    if (incidents >= 0)
        close(incidents);
    if (recordings >= 0)
        close(recordings);
}

static bool has_crash_report(const struct sw_reporter *reporter, unsigned number)
{
    SW_AUTO_FREE char *path =
        sw_format("incidents/%03u-%s/report.txt", number, sw_incidents[SW_INCIDENT_CRASH].name);
    return faccessat(reporter->directory, path, F_OK, 0) == 0;
}

/* Returns whether it needed a new number. */
static bool add_entry(struct sw_reporter *reporter, const struct due *due, unsigned *highest)
{
    SW_AUTO_FREE char *key = key_of(due->process, due->incident);
    unsigned stored = stored_number(json_object_get(reporter->numbers, key));
    unsigned number = stored ? stored : ++*highest;
    json_object_set_new(reporter->numbers, key, json_integer(number));
    /* A reporter that is killed a moment after the program may have got as far as the number. */
    bool is_new_crash =
        due->incident->head.kind == SW_INCIDENT_CRASH && !(stored && has_crash_report(reporter, number));
    *SW_PUSH(&reporter->incidents) =
        (struct sw_run_incident){.shown.number = number, .is_unclaimed_crash = is_new_crash};
    *sw_map_at(&due->process->incidents, due->incident->number) = reporter->incidents.count;
    return !stored;
}

void sw_run_save_numbers(const struct sw_reporter *reporter, int recordings)
{
    /* If this fails, a rebuild falls back on the order of time. */
    sw_json_save(recordings, NUMBERS_FILE, reporter->numbers);
}

void sw_run_forget_incident(struct sw_reporter *reporter, struct sw_run_incident *incident)
{
    for (void *at = json_object_iter(reporter->numbers); at;
         at = json_object_iter_next(reporter->numbers, at))
        if (stored_number(json_object_iter_value(at)) == incident->shown.number) {
            json_object_del(reporter->numbers, json_object_iter_key(at));
            break;
        }
    json_decref(incident->json);
    incident->json = NULL;
    free(incident->page_part);
    free(incident->page_place);
    free(incident->headline);
    incident->page_part = incident->page_place = incident->headline = NULL;
    reporter->page.incidents_changed = true;
    incident->shown.folder = incident->shown.summary = incident->shown.program = "";
    incident->shown.rule = NULL;
}

static void number_new_incidents(struct sw_reporter *reporter, const due_list *dues)
{
    /* Read afresh, since another reporter may be following the same run. */
    int folder = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
    json_t *stored = sw_json_load(folder, NUMBERS_FILE);
    json_object_update_missing(reporter->numbers, stored);
    json_decref(stored);
    unsigned highest = highest_number(reporter->numbers);
    bool changed = false;
    SW_EACH(due, dues)
        if (!sw_run_entry_of(reporter, due->process, due->incident))
            changed |= add_entry(reporter, due, &highest);
    if (folder < 0)
        return;
    if (changed)
        sw_run_save_numbers(reporter, folder);
    close(folder);
}

static void describe(struct sw_run_incident *entry, const struct due *due,
                     const struct sw_diagnosis *diagnosis, const char *folder)
{
    static const char *const copied[] = {"kind",     "status", "pid",           "program", "time",
                                         "summary",  "blame",  "caused_by",     "causes",  "rule",
                                         "severity", "notice", "process_ended", NULL};
    json_decref(entry->json);
    entry->json = json_object();
    sw_json_set_number(entry->json, "number", entry->shown.number);
    sw_json_set_text(entry->json, "folder", folder);
    sw_diagnosis_add_members(entry->json, diagnosis, copied);
    entry->shown.kind = diagnosis->kind;
    entry->shown.status = diagnosis->status;
    entry->shown.process_ended = sw_process_ended(diagnosis->recording);
    entry->shown.notice = diagnosis->incident->head.notice;
    entry->shown.pid = due->process->head.pid;
    entry->shown.folder = json_string_value(json_object_get(entry->json, "folder"));
    entry->shown.summary = json_string_value(json_object_get(entry->json, "summary"));
    SW_AUTO_FREE char *shortened = sw_diagnosis_shorten(diagnosis, diagnosis->summary);
    free(entry->headline);
    entry->headline = sw_text_safe(shortened, SW_TEXT_PLAIN);
    entry->shown.program = json_string_value(json_object_get(entry->json, "program"));
    entry->shown.rule = json_string_value(json_object_get(entry->json, "rule"));
}

static bool is_tied(const struct sw_recording *recording, const struct sw_incident *a,
                    const struct sw_incident *b)
{
    return sw_incident_causes(recording, a, b) || sw_incident_causes(recording, b, a);
}

/* Ties are only to incidents that have a folder, or are about to. */
static const struct sw_run_incident *tied_entry(const struct sw_reporter *reporter, const struct due *due,
                                                const struct sw_incident *other)
{
    if (!is_tied(due->process->recording, due->incident, other))
        return NULL;
    const struct sw_run_incident *entry = sw_run_entry_of(reporter, due->process, other);
    return entry && (entry->json || !entry->announced) ? entry : NULL;
}

static char *folder_name(const struct sw_run_incident *entry, const struct sw_incident *incident)
{
    return sw_format("%03u-%s", entry->shown.number, sw_incidents[incident->head.kind].name);
}

static void add_ties(struct sw_diagnosis *diagnosis, const struct sw_reporter *reporter,
                     const struct due *due)
{
    SW_EACH(other, &due->process->recording->incidents) {
        const struct sw_run_incident *entry = tied_entry(reporter, due, other);
        if (!entry)
            continue;
        sw_name_list *names = sw_incident_causes(due->process->recording, other, due->incident)
                                  ? &diagnosis->caused_by
                                  : &diagnosis->causes;
        const char *name = sw_diagnosis_keep(diagnosis, folder_name(entry, other));
        *SW_PUSH(names) = name;
    }
}

static bool has_names(const json_t *array, const sw_name_list *names)
{
    bool same = json_array_size(array) == names->count;
    for (size_t i = 0; same && i < names->count; i++)
        same = strcmp(json_string_value(json_array_get(array, i)), names->items[i]) == 0;
    return same;
}

/* The place of the incident's first cause in the run's list, plus one; or 0. */
static size_t first_cause(const struct sw_reporter *reporter, const struct due *due)
{
    const struct sw_recording *recording = due->process->recording;
    SW_EACH(other, &recording->incidents)
        if (tied_entry(reporter, due, other) && sw_incident_causes(recording, other, due->incident))
            return sw_map_get(&due->process->incidents, other->number);
    return 0;
}

const struct sw_run_incident *sw_run_cause_of(const struct sw_reporter *reporter,
                                              const struct sw_run_incident *incident)
{
    const struct sw_run_incident *cause =
        incident->cause ? &reporter->incidents.items[incident->cause - 1] : NULL;
    return cause && cause->json && !cause->shown.notice && !incident->shown.notice ? cause : NULL;
}

/* What to put before an incident whose problem has had its headline. Free it. */
static char *lead_in(const struct sw_reporter *reporter, const struct due *due)
{
    SW_EACH(other, &due->process->recording->incidents) {
        const struct sw_run_incident *entry = tied_entry(reporter, due, other);
        if (entry && entry->shown.was_called_problem)
            return sw_format("  same problem as %03u-%s, its %s: ", entry->shown.number,
                             sw_incidents[other->head.kind].name,
                             sw_incident_causes(due->process->recording, other, due->incident) ? "effect"
                                                                                               : "cause");
    }
    return sw_copy_text("");
}

/* A notice gets a line only to take back an alarm. */
static void announce(const struct sw_reporter *reporter, const struct sw_run_incident *entry,
                     const struct due *due)
{
    if (reporter->announces_only_missed && !sw_run_is_missed_death(reporter, due->process, entry))
        return;
    const struct sw_reported_incident *shown = &entry->shown;
    const struct sw_notice_info *notice = sw_notice_info(shown->notice);
    if (notice && !shown->was_called_problem)
        return;
    const char *kind = sw_incidents[shown->kind].name;
    const char *program = due->process->recording->process.program;
    SW_AUTO_FREE char *where = entry->saved == due->incident->revision
                                   ? sw_format("%s/%s/report.txt", reporter->path, shown->folder)
                                   : sw_copy_text("the report could not be saved");
    SW_AUTO_FREE char *lead = reporter->announces_only_missed ? sw_copy_text("") : lead_in(reporter, due);
    if (notice)
        sw_run_say(reporter, SW_LINE_INCIDENT, "%s incident in %s (pid %u) is only a notice, because %s; %s",
                   kind, program, shown->pid, notice->reason, where);
    else if (shown->was_called_problem && shown->status != SW_STATUS_ONGOING)
        sw_run_say(reporter, SW_LINE_INCIDENT, "%s%s%s incident in %s (pid %u) has %s; %s",
                   due->incident->rule, *due->incident->rule ? " " : "", kind, program, shown->pid,
                   shown->status == SW_STATUS_ENDED ? "ended" : "levelled off", where);
    else
        sw_run_say(reporter, SW_LINE_INCIDENT, "%s%s incident in %s (pid %u)%s: %s; %s", lead, kind, program,
                   shown->pid,
                   shown->was_called_problem && !due->process->recording->killer.pid ? " goes on" : "",
                   entry->headline, where);
}

static int save(const struct sw_reporter *reporter, const struct sw_diagnosis *diagnosis, const char *name)
{
    int parent = sw_folder_make(reporter->directory, "incidents");
    if (parent < 0)
        return parent;
    struct sw_bundle files = {0};
    sw_diagnosis_add_files(&files, diagnosis);
    int result = sw_bundle_save_as(&files, parent, name);
    sw_bundle_free(&files);
    close(parent);
    return result;
}

/* A deadlock is captured again when another thread queues behind it, which is not announced again. */
static bool says_the_same(const struct sw_run_incident *entry, const struct sw_diagnosis *diagnosis)
{
    SW_AUTO_FREE char *summary = sw_text_safe(diagnosis->summary, SW_TEXT_PLAIN);
    return entry->json && entry->shown.status == diagnosis->status &&
           !entry->shown.notice == !diagnosis->incident->head.notice &&
           strcmp(entry->shown.summary, summary) == 0;
}

static void report(struct sw_reporter *reporter, const struct due *due)
{
    const struct sw_incident *incident = &due->capture;
    struct sw_run_incident *entry = sw_run_entry_of(reporter, due->process, incident);
    if (!entry)
        return;
    SW_AUTO_FREE char *name = folder_name(entry, incident);
    SW_AUTO_FREE char *folder = sw_format("incidents/%s", name);
    SW_AUTO_FREE char *patterns = sw_patterns_for(&reporter->suppressions, due->process->recording, incident);
    json_t *signals_sent = sw_run_fatal_signals(due->process);
    struct sw_diagnosis diagnosis =
        sw_diagnose(reporter->symbols, due->process->recording, incident, patterns, signals_sent);
    json_decref(signals_sent);
    add_ties(&diagnosis, reporter, due);
    bool is_same_capture = (entry->has_new_steps || has_outlived_process(entry, due->process)) &&
                           entry->announced == incident->revision;
    bool is_repeat =
        entry->saved == entry->announced && (is_same_capture || says_the_same(entry, &diagnosis));
    describe(entry, due, &diagnosis, folder);
    entry->cause = first_cause(reporter, due);
    struct sw_action_plan plan = sw_run_claim_actions(reporter, due->process, entry, &diagnosis);
    sw_run_show_actions(due->process, entry, &diagnosis);
    const json_t *unresolved = diagnosis.tracer.unresolved;
    for (size_t i = 0; i < json_array_size(unresolved); i++)
        sw_json_add_to_set(reporter->unresolved, json_string_value(json_array_get(unresolved, i)));

    bool saved = sw_run_wrote(reporter, folder, save(reporter, &diagnosis, name));
    entry->saved = saved ? incident->revision : 0;
    if (saved ? !is_repeat : entry->announced != incident->revision)
        announce(reporter, entry, due);
    entry->shown.was_called_problem = !entry->shown.notice;
    entry->announced = incident->revision;
    reporter->summary_is_stale = true;
    reporter->next_summary_ns = reporter->next_clearing_ns = 0;
    sw_run_start_actions(reporter, entry, &plan, saved);
    sw_page_take_incident(reporter, due->process, entry, &diagnosis);
    sw_diagnosis_free(&diagnosis);
}

/* The earlier of two incidents learns of their tie only when the later is reported. */
static void update_ties(struct sw_reporter *reporter, struct sw_run_process *process)
{
    SW_EACH(incident, &process->recording->incidents) {
        const struct sw_run_incident *entry = sw_run_entry_of(reporter, process, incident);
        if (!entry || !entry->json)
            continue;
        struct due due = {.process = process, .incident = incident};
        struct sw_diagnosis ties = {0};
        add_ties(&ties, reporter, &due);
        bool same = has_names(json_object_get(entry->json, "causes"), &ties.causes) &&
                    has_names(json_object_get(entry->json, "caused_by"), &ties.caused_by);
        sw_diagnosis_free(&ties);
        if (!same && sw_run_incident_counts(reporter, process, incident, &due.capture))
            report(reporter, &due);
    }
}

void sw_run_report_incidents(struct sw_reporter *reporter, bool retry)
{
    due_list dues = {0};
    SW_EACH(process, &reporter->following) {
        if ((*process)->recording && ((*process)->changed || retry))
            find_due(reporter, *process, retry, &dues);
        (*process)->changed = false;
    }
    if (!dues.count)
        return;
    SW_SORT(&dues, earliest_first);
    number_new_incidents(reporter, &dues);
    SW_EACH(due, &dues)
        report(reporter, due);
    SW_EACH(due, &dues)
        if (due == dues.items || due->process != due[-1].process)
            update_ties(reporter, due->process);
    free(dues.items);
}
