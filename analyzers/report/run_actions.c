/* When an incident is acted on, and the record of what was done. The record is a file beside the recording,
 * so that a rebuild has it too and a second reporter does not act again. For each incident's number it holds:
 *   captured_ns   the end of the latest capture that was acted on
 *   overdue       the time after which a step that is still open has lost its reporter
 *   steps         report.json's `actions`
 *   sent          the latest signal that was sent: {signal, time_ns, for}
 *   owed          true for a missed death that has a report, but still awaits a start or a command */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/memory.h"
#include "analyzers/diagnose/death.h"
#include "analyzers/report/action_steps.h"
#include "analyzers/report/state.h"

#define MAX_STEPS 20
#define OVERDUE_SECONDS 60
#define LOCK_TRIES 200
#define LOCK_NAP_US 5000

void sw_reporter_set_actor(struct sw_reporter *reporter, const struct sw_actor *actor)
{
    reporter->actor = *actor;
    reporter->is_launchers = actor->since_ns == 0 || actor->since_ns == SW_ONLY_MISSED_DEATH;
    reporter->announces_only_missed = actor->since_ns == SW_ONLY_MISSED_DEATH;
}

static struct sw_words key_of(uint32_t number)
{
    struct sw_words key;
    snprintf(key.text, sizeof key.text, "%u", number);
    return key;
}

static uint64_t count_of(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *record_of(const struct sw_run_process *process, uint32_t number)
{
    return json_object_get(process->actions, key_of(number).text);
}

void sw_run_mark_past(const struct sw_reporter *reporter, struct sw_run_process *process)
{
    const struct sw_recording *recording = process->recording;
    uint64_t last_ns = sw_recording_realtime(recording, recording->last_ns),
             since_ns = reporter->actor.since_ns;
    uint64_t lately_ns = last_ns > since_ns ? last_ns - since_ns : 0;
    process->was_over = recording->finished && !lately_ns;
    process->past_ns = recording->last_ns > lately_ns ? recording->last_ns - lately_ns : 0;
}

static void take_records(struct sw_reporter *reporter, struct sw_run_process *process, json_t *stored)
{
    SW_EACH(incident, &process->recording->incidents) {
        json_t *record = json_object_get(stored, key_of(incident->number).text);
        const json_t *known = record_of(process, incident->number);
        struct sw_run_incident *entry = sw_run_entry_of(reporter, process, incident);
        if (!json_is_object(record) || json_equal(record, known) || (entry && entry->open_steps) ||
            count_of(record, "captured_ns") < count_of(known, "captured_ns"))
            continue;
        json_object_set(process->actions, key_of(incident->number).text, record);
        if (entry && entry->json)
            entry->has_new_steps = true;
    }
}

void sw_run_load_actions(struct sw_reporter *reporter, struct sw_run_process *process)
{
    if (!process->recording->incidents.count)
        return;
    if (!process->actions)
        process->actions = json_object();
    SW_AUTO_FREE char *path = sw_format(SW_RECORDINGS_FOLDER "/%s" SW_ACTIONS_SUFFIX, process->file);
    struct stat status;
    if (fstatat(reporter->directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        uint64_t version =
            status.st_ino ^ (uint64_t)status.st_size << 32 ^
            ((uint64_t)status.st_mtim.tv_sec * SW_SECOND_NS + (uint64_t)status.st_mtim.tv_nsec);
        int folder = version == process->actions_version
                         ? -1
                         : sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
        if (folder >= 0) {
            json_t *stored = sw_json_load(folder, strchr(path, '/') + 1);
            take_records(reporter, process, stored);
            process->actions_version = version;
            json_decref(stored);
            close(folder);
        }
    }
}

/* Returns recordings/, locked if that can be had soon: a reporter that is stopped must not stop this one. */
static int begin_change(struct sw_reporter *reporter, struct sw_run_process *process)
{
    int folder = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
    for (int try = 0;
         folder >= 0 && try < LOCK_TRIES && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         try++)
        usleep(LOCK_NAP_US);
    process->actions_version = 0;
    sw_run_load_actions(reporter, process);
    return folder;
}

static void end_change(struct sw_reporter *reporter, struct sw_run_process *process, int folder, bool changed)
{
    if (changed) {
        json_t *kept =
            json_object(); /* an incident that was trimmed from the recording has no more reports */
        SW_EACH(incident, &process->recording->incidents)
            json_object_set(kept, key_of(incident->number).text, record_of(process, incident->number));
        SW_AUTO_FREE char *name = sw_format("%s" SW_ACTIONS_SUFFIX, process->file);
        sw_run_wrote(reporter, SW_RECORDINGS_FOLDER, folder < 0 ? folder : sw_json_save(folder, name, kept));
        json_decref(kept);
    }
    if (folder >= 0) {
        flock(folder, LOCK_UN);
        close(folder);
    }
}

json_t *sw_run_fatal_signals(const struct sw_run_process *process)
{
    return sw_fatal_signals(process->actions, process->head.realtime_ns + process->duration_ns);
}

bool sw_run_is_missed_death(const struct sw_reporter *reporter, const struct sw_run_process *process,
                            const struct sw_run_incident *entry)
{
    if (!entry->is_unclaimed_crash)
        return false;
    const struct sw_run_process *largest = NULL;
    SW_EACH(other, &reporter->processes)
        if (sw_died_of_memory(&(*other)->death.head) &&
            (!largest ||
             (*other)->totals[SW_COUNTER_RESIDENT_BYTES] > largest->totals[SW_COUNTER_RESIDENT_BYTES]))
            largest = *other;
    return largest == process;
}

static bool is_current(const struct sw_reporter *reporter, const struct sw_run_process *process,
                       const struct sw_incident *incident)
{
    enum sw_incident_status status = sw_incident_status(incident);
    if (reporter->actor.since_ns == SW_ONLY_MISSED_DEATH || process->was_over ||
        status == SW_STATUS_LEVELLED_OFF)
        return false;
    return status == SW_STATUS_ONGOING || incident->head.kind == SW_INCIDENT_CRASH ||
           incident->changed_ns > process->past_ns;
}

/* A deadlock is captured again, whatever the cooldown, when another thread queues behind it. */
static bool is_fresh(const json_t *record, const struct sw_incident *incident, uint64_t cooldown_ns)
{
    uint64_t then_ns = count_of(record, "captured_ns"), now_ns = incident->head.captured_ns;
    return !json_object_get(record, "captured_ns") || (now_ns > then_ns && now_ns - then_ns >= cooldown_ns);
}

static void open_steps(struct sw_run_process *process, struct sw_run_incident *entry,
                       const struct sw_incident *incident, const struct sw_action_plan *plan)
{
    json_t *record = sw_json_object_at(process->actions, key_of(incident->number).text);
    json_t *steps = sw_json_array_at(record, "steps");
    set_count(record, "captured_ns", incident->head.captured_ns);
    set_count(record, "overdue", (uint64_t)time(NULL) + plan->timeout_ns / SW_SECOND_NS + OVERDUE_SECONDS);
    for (size_t i = 0; i < json_array_size(steps); i++)
        if (sw_step_is_open(json_array_get(steps, i)))
            sw_step_give_up(json_array_get(steps, i));
    if (plan->command)
        json_array_append_new(steps, sw_command_step(incident->captures, plan->timeout_ns));
    if (plan->signal)
        json_array_append_new(steps, sw_signal_step(incident->captures, plan->signal));
    while (json_array_size(steps) > MAX_STEPS)
        json_array_remove(steps, 0);
    entry->open_steps = plan->command && plan->signal ? 2 : 1;
    entry->acting = (struct sw_run_acting){process, incident->number, plan->signal};
    process->open_steps += entry->open_steps;
}

static bool is_owed(const struct sw_run_process *process, const struct sw_incident *incident)
{
    return json_is_true(json_object_get(record_of(process, incident->number), "owed"));
}

static void set_owed(struct sw_reporter *reporter, struct sw_run_process *process,
                     const struct sw_incident *incident, bool owed)
{
    if (is_owed(process, incident) == owed)
        return;
    int folder = begin_change(reporter, process);
    json_t *record = sw_json_object_at(process->actions, key_of(incident->number).text);
    json_object_set_new(record, "owed", json_boolean(owed && !json_object_get(record, "steps")));
    end_change(reporter, process, folder, true);
}

struct sw_action_plan sw_run_claim_actions(struct sw_reporter *reporter, struct sw_run_process *process,
                                           struct sw_run_incident *entry,
                                           const struct sw_diagnosis *diagnosis)
{
    const struct sw_incident *incident = diagnosis->incident;
    /* A capture that comes while the last one's command runs gets its turn when that has ended. */
    if (entry->open_steps)
        return (struct sw_action_plan){0};
    entry->is_unclaimed_crash |= incident->head.kind == SW_INCIDENT_CRASH && is_owed(process, incident);
    bool missed = sw_run_is_missed_death(reporter, process, entry);
    bool provoked = incident->head.kind == SW_INCIDENT_MANUAL || diagnosis->is_provoked;
    struct sw_action_plan plan = {0};
    if (reporter->actor.plan && (missed || is_current(reporter, process, incident)))
        plan = reporter->actor.plan(reporter->actor.context, &entry->shown, provoked);
    if (process->was_over) /* its pid may be another's by now */
        plan.signal = 0;
    /* An onlooker's report must not keep the next start from announcing the death and acting on it. */
    if (missed && (!entry->announced || plan.command))
        set_owed(reporter, process, incident, !plan.command && !reporter->is_launchers);
    if ((!plan.command && !plan.signal) ||
        !is_fresh(record_of(process, incident->number), incident, plan.cooldown_ns))
        return (struct sw_action_plan){0};
    int folder = begin_change(reporter, process);
    bool ours = is_fresh(record_of(process, incident->number), incident, plan.cooldown_ns);
    if (ours)
        open_steps(process, entry, incident, &plan);
    end_change(reporter, process, folder, ours);
    return ours ? plan : (struct sw_action_plan){0};
}

void sw_run_show_actions(const struct sw_run_process *process, struct sw_run_incident *entry,
                         struct sw_diagnosis *diagnosis)
{
    const json_t *record = record_of(process, diagnosis->incident->number),
                 *steps = json_object_get(record, "steps");
    bool abandoned = !entry->open_steps && (uint64_t)time(NULL) > count_of(record, "overdue");
    for (size_t i = 0; i < json_array_size(steps) && i < MAX_STEPS; i++) {
        json_t *step = json_object();
        json_object_update(step, json_array_get(steps, i));
        if (abandoned && sw_step_is_open(step))
            sw_step_give_up(step);
        sw_diagnosis_add_step(diagnosis, step);
    }
    entry->has_new_steps = false;
}

static const char *name_of(const struct sw_run_incident *entry)
{
    const char *slash = strchr(entry->shown.folder, '/');
    return slash ? slash + 1 : "(removed)";
}

void sw_run_start_actions(struct sw_reporter *reporter, struct sw_run_incident *entry,
                          const struct sw_action_plan *plan, bool saved)
{
    if (!plan->command && !plan->signal)
        return;
    int recordings = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
    int recording = recordings < 0 ? -1 : sw_file_open(recordings, entry->acting.process->file);
    if (recordings >= 0)
        close(recordings);
    SW_AUTO_FREE char *folder = saved && reporter->absolute_path
                                    ? sw_format("%s/%s", reporter->absolute_path, entry->shown.folder)
                                    : NULL;
    struct sw_action_job job = {.ticket = (size_t)(entry - reporter->incidents.items),
                                .plan = *plan,
                                .kind = entry->shown.kind,
                                .notice = entry->shown.notice,
                                .pid = entry->shown.pid,
                                .rule = entry->shown.rule,
                                .program = entry->shown.program,
                                .summary = entry->shown.summary,
                                .name = name_of(entry),
                                .folder = folder,
                                .recording = recording < 0 ? -1 : recording};
    reporter->actor.start(reporter->actor.context, &job);
}

/* The open steps are the last ones. */
static json_t *next_open_step(const struct sw_run_incident *entry)
{
    const json_t *steps = json_object_get(record_of(entry->acting.process, entry->acting.number), "steps");
    return json_array_get(steps, json_array_size(steps) - entry->open_steps);
}

static void close_step(struct sw_reporter *reporter, struct sw_run_incident *entry)
{
    struct sw_run_process *process = entry->acting.process;
    SW_AUTO_FREE char *text = sw_step_text(next_open_step(entry), true);
    end_change(reporter, process, begin_change(reporter, process), true);
    sw_run_say(reporter, SW_LINE_INCIDENT, "action on %s (pid %u): %s", name_of(entry), entry->shown.pid,
               text);
    entry->open_steps--;
    process->open_steps--;
    entry->has_new_steps = entry->json != NULL;
    process->changed = true;
}

void sw_reporter_command_ended(struct sw_reporter *reporter, size_t ticket,
                               const struct sw_command_result *result)
{
    struct sw_run_incident *entry = &reporter->incidents.items[ticket];
    sw_command_step_end(next_open_step(entry), result);
    close_step(reporter, entry);
}

void sw_reporter_signal_ended(struct sw_reporter *reporter, size_t ticket, const char *refusal)
{
    struct sw_run_incident *entry = &reporter->incidents.items[ticket];
    sw_signal_step_end(next_open_step(entry), refusal);
    if (!refusal)
        json_object_set_new(record_of(entry->acting.process, entry->acting.number), "sent",
                            json_pack("{si sI ss}", "signal", entry->acting.signal, "time_ns",
                                      (json_int_t)time(NULL) * (json_int_t)SW_SECOND_NS, "for",
                                      name_of(entry)));
    close_step(reporter, entry);
}
