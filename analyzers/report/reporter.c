#include "analyzers/report/reporter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "analyzers/base/memory.h"
#include "analyzers/report/page.h"
#include "analyzers/report/summary.h"
#include "analyzers/run/intended_kill.h"
#include "analyzers/run/listing.h"
#include "analyzers/run/main_process.h"
#include "analyzers/run/silent_death.h"

#define RETRY_NS (2 * SW_SECOND_NS)
#define MAX_WARNINGS 100
/* A folder can change again without its time changing, for as long as its file system's clock is coarse. */
#define SETTLED_SECONDS 2
/* With very many processes, summary.json may take no more than one part in this many of the time. */
#define SUMMARY_TIME_DIVISOR 50
/* The same for measuring the directory. */
#define CLEARING_TIME_DIVISOR 200

void sw_run_say(const struct sw_reporter *reporter, enum sw_line_kind kind, const char *format, ...)
{
    if (!reporter->say)
        return;
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *raw = sw_vformat(format, arguments);
    va_end(arguments);
    SW_AUTO_FREE char *line = sw_text_safe(raw, SW_TEXT_PLAIN);
    reporter->say(reporter->context, kind, line);
}

void sw_run_warn(struct sw_reporter *reporter, char *sentence)
{
    size_t said = json_array_size(reporter->warnings);
    const char *line = said < MAX_WARNINGS ? sentence : "further warnings are left out";
    sw_json_add_to_set(reporter->warnings, line);
    if (json_array_size(reporter->warnings) > said) {
        sw_run_say(reporter, SW_LINE_WARNING, "%s", line);
        reporter->summary_is_stale = true;
    }
    free(sentence);
}

/* An agent whose recording is removed makes the directory again. */
static bool move_to_new_directory(struct sw_reporter *reporter)
{
    struct stat old, status;
    int fd = reporter->absolute_path ? sw_folder_open(AT_FDCWD, reporter->absolute_path) : -1;
    if (fd < 0)
        return false;
    if (fstat(reporter->directory, &old) != 0 || fstat(fd, &status) != 0 || status.st_ino == old.st_ino ||
        status.st_uid != old.st_uid || status.st_mode & 077) {
        close(fd);
        return false;
    }
    close(reporter->directory);
    reporter->directory = fd;
    reporter->removed = false;
    reporter->retry_ns = 0;
    reporter->must_list = reporter->facts.is_stale = true;
    sw_run_warn(
        reporter,
        sw_format("%s was removed and has been made again, without the files of processes that had ended",
                  reporter->path));
    return true;
}

static void notice_removal(struct sw_reporter *reporter)
{
    struct stat status;
    if (fstat(reporter->directory, &status) != 0 || status.st_nlink > 0 || move_to_new_directory(reporter) ||
        reporter->removed)
        return;
    reporter->removed = true;
    sw_run_warn(reporter,
                sw_format("%s was removed; incidents are still announced, but no report can be saved",
                          reporter->path));
}

bool sw_run_wrote(struct sw_reporter *reporter, const char *what, int result)
{
    if (result >= 0)
        return true;
    reporter->error = result;
    reporter->retry_ns = sw_run_now_ns() + RETRY_NS;
    notice_removal(reporter);
    if (!reporter->removed)
        sw_run_warn(reporter, sw_format("cannot write %s/%s: %s", reporter->path, what, strerror(-result)));
    return false;
}

int sw_reporter_open(const char *directory, sw_line_callback *say, void *context, struct sw_reporter **out)
{
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    struct sw_reporter *reporter = sw_alloc(1, sizeof *reporter);
    int recordings = sw_folder_open(fd, SW_RECORDINGS_FOLDER);
    *reporter = (struct sw_reporter){.path = sw_copy_text(directory),
                                     .absolute_path = realpath(directory, NULL),
                                     .directory = fd,
                                     .say = say,
                                     .context = context,
                                     .symbols = sw_symbols_new(NULL, 0),
                                     .must_list = true,
                                     .numbers = json_object(),
                                     .warnings = json_array(),
                                     .unresolved = json_array()};
    for (size_t length = strlen(reporter->path); length > 1 && reporter->path[length - 1] == '/';)
        reporter->path[--length] = '\0';
    struct sw_error error;
    if (!sw_facts_load(&reporter->facts, recordings, &error))
        sw_run_warn(reporter, sw_format("%s/" SW_RECORDINGS_FOLDER "/" SW_FACTS_FILE
                                        " is not used, because %s; how the "
                                        "program ended and what was dropped may be missing",
                                        reporter->path, error.text));
    if (recordings >= 0)
        close(recordings);
    *out = reporter;
    return 0;
}

void sw_reporter_set_view(struct sw_reporter *reporter, const struct sw_view *view)
{
    reporter->view = *view;
    for (size_t i = 0; i < view->debug_dir_count; i++)
        sw_symbols_add_debug_dir(reporter->symbols, view->debug_dirs[i]);
}

void sw_reporter_omit_sources(struct sw_reporter *reporter)
{
    reporter->omits_sources = true;
}

/* Returns NULL, with errno set, if the file cannot be opened. */
static struct sw_recording *open_recording(const struct sw_reporter *reporter, const char *file)
{
    int folder = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
    int fd = folder < 0 ? folder : sw_file_open(folder, file);
    if (folder >= 0)
        close(folder);
    if (fd < 0) {
        errno = -fd;
        return NULL;
    }
    return sw_recording_adopt(fd, file);
}

struct sw_recording *sw_run_reread(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    struct sw_recording *recording = open_recording(reporter, process->file);
    if (!recording)
        return NULL;
    sw_recording_update(recording);
    if (process->death.captures)
        *SW_PUSH(&recording->incidents) = process->death;
    return recording;
}

const struct sw_run_process *sw_run_main_process(const struct sw_reporter *reporter)
{
    const struct sw_run_process *chosen = NULL;
    SW_EACH(process, &reporter->processes)
        if ((*process)->readable && sw_is_preferred_main(&(*process)->head, chosen ? &chosen->head : NULL))
            chosen = *process;
    return chosen;
}

const struct sw_run_process *sw_run_latest_root(const struct sw_reporter *reporter)
{
    const struct sw_run_process *latest = NULL;
    SW_EACH(process, &reporter->processes)
        if (sw_is_later_root(&(*process)->head, latest ? &latest->head : NULL))
            latest = *process;
    return latest;
}

static void add_process(struct sw_reporter *reporter, const char *file)
{
    size_t number = sw_intern(&reporter->files, file, strlen(file));
    if (number < reporter->processes.count)
        return;
    struct sw_run_process *process = sw_alloc(1, sizeof *process);
    process->file = reporter->files.keys.items[number].bytes;
    *SW_PUSH(&reporter->processes) = process;
    *SW_PUSH(&reporter->following) = process;
}

static void find_recordings(struct sw_reporter *reporter)
{
    struct stat status;
    if (fstatat(reporter->directory, SW_RECORDINGS_FOLDER, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        notice_removal(reporter);
        return;
    }
    if (!reporter->must_list && status.st_mtim.tv_sec == reporter->listed.st_mtim.tv_sec &&
        status.st_mtim.tv_nsec == reporter->listed.st_mtim.tv_nsec)
        return;
    int fd = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
    struct sw_listing listing = {0};
    int result = sw_list_recordings(&listing, fd);
    if (fd >= 0)
        close(fd);
    if (result < 0) {
        reporter->error = result;
        sw_run_warn(reporter, sw_format("cannot read %s/%s: %s", reporter->path, SW_RECORDINGS_FOLDER,
                                        strerror(-result)));
    } else {
        reporter->listed = status;
        reporter->must_list = labs(time(NULL) - status.st_mtim.tv_sec) <= SETTLED_SECONDS;
    }
    SW_EACH(name, &listing.names)
        add_process(reporter, *name);
    sw_listing_free(&listing);
}

static void close_recording(struct sw_run_process *process)
{
    if (process->recording)
        sw_recording_close(process->recording);
    process->recording = NULL;
    sw_run_drop_perf_map(process);
}

/* All zeros if it is missing. */
static struct stat status_of(const struct sw_reporter *reporter, const char *file)
{
    struct stat status;
    SW_AUTO_FREE char *path = sw_format(SW_RECORDINGS_FOLDER "/%s", file);
    bool found = fstatat(reporter->directory, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
    return found ? status : (struct stat){0};
}

/* A writer that stops with no end record may have moved on to a copy, because its file was removed. */
static bool follow_to_copy(struct sw_reporter *reporter, struct sw_run_process *process)
{
    if (process->recording->ending != SW_ENDING_UNKNOWN)
        return false;
    if (!status_of(reporter, process->file).st_ino)
        move_to_new_directory(reporter);
    ino_t inode = status_of(reporter, process->file).st_ino;
    struct sw_recording *copy =
        inode && inode != process->inode ? open_recording(reporter, process->file) : NULL;
    if (!copy)
        return false;
    close_recording(process);
    process->recording = copy;
    process->inode = inode;
    sw_recording_update(copy);
    SW_EACH(incident, &copy->incidents) {
        uint64_t place = sw_map_get(&process->incidents, incident->number);
        if (place)
            reporter->incidents.items[place - 1].saved = 0;
    }
    return true;
}

static void follow(struct sw_reporter *reporter, struct sw_run_process *process)
{
    if (process->done || (process->recording && process->recording->finished))
        return;
    if (!process->recording)
        process->inode = status_of(reporter, process->file).st_ino;
    if (!process->recording && !(process->recording = open_recording(reporter, process->file))) {
        int error = errno;
        process->done = error != EMFILE && error != ENFILE;
        sw_run_warn(reporter,
                    sw_format("cannot read %s/%s/%s: %s", reporter->path, SW_RECORDINGS_FOLDER, process->file,
                              error == EINVAL ? "not a regular file" : strerror(error)));
        return;
    }
    if (!sw_recording_update(process->recording) && !process->recording->finished)
        return;
    reporter->summary_is_stale |= follow_to_copy(reporter, process);
    sw_run_note_growth(reporter, process, (uint64_t)status_of(reporter, process->file).st_size);
    process->changed = process->page_part_is_stale = true;
    reporter->page.is_current = false;
    sw_run_gather_names(reporter, process, false);
    sw_run_digest(reporter, process);
}

static bool is_continued(const struct sw_reporter *reporter, const struct sw_recording *recording)
{
    SW_EACH(other, &reporter->processes)
        if (sw_is_continued_by(recording, &(*other)->head))
            return true;
    return false;
}

static bool lost_child(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    SW_EACH(other, &reporter->processes)
        if ((*other)->head.parent_pid == process->head.pid && (*other)->ending == SW_ENDING_UNKNOWN)
            return true;
    return false;
}

/* A problem that lasted until the run killed the process is reported again, to say so. */
static void add_killer(struct sw_reporter *reporter, struct sw_run_process *process)
{
    struct sw_recording *recording = process->recording;
    SW_EACH(incident, &recording->incidents)
        if (incident->head.kind == SW_INCIDENT_CRASH)
            return;
    SW_EACH(incident, &recording->incidents)
        if (sw_holds_up_process(incident)) {
            recording->killer = sw_find_killer(&reporter->facts, recording, process->file, false);
            incident->revision += recording->killer.pid != 0;
        }
}

/* Adds a silent death to the recording. False if that must wait until the launcher says how the program
 * ended. */
static bool judge_end(struct sw_reporter *reporter, struct sw_run_process *process, bool may_wait)
{
    struct sw_recording *recording = process->recording;
    if (!sw_may_have_been_killed(recording) || is_continued(reporter, recording))
        return true;
    if (may_wait && process->head.flags & SW_PROCESS_ROOT &&
        !sw_launcher_saw_end(&reporter->facts, &process->head))
        return false;
    if (sw_judge_death(&reporter->facts, recording, process->file, lost_child(reporter, process),
                       &process->death))
        *SW_PUSH(&recording->incidents) = process->death;
    return true;
}

static void conclude(struct sw_reporter *reporter, struct sw_run_process *process, bool may_wait)
{
    if (process->done || !process->recording || !process->recording->finished)
        return;
    process->done = judge_end(reporter, process, may_wait);
    if (process->done)
        add_killer(reporter, process);
    process->changed = true;
    process->actions_version = 0; /* the file may hold a record for the death that was just added */
    if (process->done && !process->recording->incidents.count)
        close_recording(process);
}

static void stop_following_finished(struct sw_reporter *reporter)
{
    size_t kept = 0;
    SW_EACH(process, &reporter->following) {
        if ((*process)->done && !(*process)->open_steps &&
            (reporter->removed || !sw_run_has_unsaved_incident(reporter, *process)))
            close_recording(*process);
        else
            reporter->following.items[kept++] = *process;
    }
    reporter->following.count = kept;
}

static void save_facts(struct sw_reporter *reporter)
{
    /* A mere rebuild leaves a file that it could not read, so that the next one warns too. */
    if (reporter->facts.unreadable && !reporter->follows)
        return;
    int folder = sw_folder_make(reporter->directory, SW_RECORDINGS_FOLDER);
    sw_run_wrote(reporter, SW_RECORDINGS_FOLDER "/" SW_FACTS_FILE, sw_facts_save(&reporter->facts, folder));
    if (folder >= 0)
        close(folder);
}

static void save_summary(struct sw_reporter *reporter, const struct sw_run_summary *summary)
{
    json_t *json = sw_run_summary_json(summary);
    int result = sw_json_save(reporter->directory, "summary.json", json);
    json_decref(json);
    reporter->summary_is_stale = !sw_run_wrote(reporter, "summary.json", result);
}

static void keep_small(struct sw_reporter *reporter)
{
    uint64_t began_ns = sw_run_now_ns();
    if (!reporter->follows || began_ns < reporter->next_clearing_ns)
        return;
    sw_run_keep_small(reporter);
    reporter->next_clearing_ns = began_ns + (sw_run_now_ns() - began_ns) * CLEARING_TIME_DIVISOR;
}

/* Returns whether writes that failed earlier may be tried now. */
static bool catch_up(struct sw_reporter *reporter, bool finishing)
{
    find_recordings(reporter);
    SW_EACH(process, &reporter->following) {
        follow(reporter, *process);
        if ((*process)->ending != SW_ENDING_UNKNOWN)
            conclude(reporter, *process, false);
    }
    /* A recording with no end record may be continued by another, so it is judged after all have been read.
     */
    SW_EACH(process, &reporter->following)
        conclude(reporter, *process, !finishing && !reporter->awaits_no_status);
    /* A killed process lets go of the tally before its recording, so the run can end while it is dying. */
    SW_EACH(process, &reporter->following)
        if (finishing && (*process)->recording && !(*process)->recording->finished)
            sw_find_killer(&reporter->facts, (*process)->recording, (*process)->file, false);
    bool may_retry = !reporter->removed && sw_run_now_ns() >= reporter->retry_ns;
    sw_run_report_incidents(reporter, may_retry);
    stop_following_finished(reporter);
    keep_small(reporter);
    if (reporter->facts.is_stale && may_retry)
        save_facts(reporter);
    return may_retry;
}

static void renew_summary(struct sw_reporter *reporter)
{
    uint64_t began_ns = sw_run_now_ns();
    if (began_ns < reporter->next_summary_ns)
        return;
    struct sw_run_summary summary = sw_run_summarize(reporter);
    save_summary(reporter, &summary);
    sw_run_summary_free(&summary);
    reporter->next_summary_ns = began_ns + (sw_run_now_ns() - began_ns) * SUMMARY_TIME_DIVISOR;
}

void sw_reporter_update(struct sw_reporter *reporter)
{
    reporter->follows = reporter->actor.since_ns != SW_ONLY_MISSED_DEATH;
    if (!catch_up(reporter, false))
        return;
    if (reporter->summary_is_stale) {
        reporter->page.is_current = false;
        renew_summary(reporter);
    }
    sw_page_update(reporter);
}

static bool none_could_be_read(const struct sw_reporter *reporter)
{
    SW_EACH(process, &reporter->processes)
        if ((*process)->readable)
            return false;
    return reporter->processes.count > 0;
}

int sw_reporter_finish(struct sw_reporter *reporter)
{
    reporter->error = 0;
    reporter->retry_ns = reporter->next_clearing_ns = 0;
    reporter->must_list = true;
    catch_up(reporter, true);
    SW_EACH(process, &reporter->following)
        sw_run_gather_names(reporter, *process, true);
    sw_run_write_profiles(reporter);
    sw_page_finish(reporter);
    struct sw_run_summary summary = sw_run_summarize(reporter);
    save_summary(reporter, &summary);
    sw_run_say_summary(&summary);
    sw_run_summary_free(&summary);
    return none_could_be_read(reporter) ? -EINVAL : reporter->error;
}

size_t sw_reporter_recording_count(const struct sw_reporter *reporter)
{
    return reporter->processes.count;
}

bool sw_reporter_is_recording(const struct sw_reporter *reporter)
{
    SW_EACH(process, &reporter->following)
        if (!(*process)->done && !((*process)->recording && (*process)->recording->finished))
            return true;
    return false;
}

void sw_reporter_set_root_end(struct sw_reporter *reporter, uint32_t pid, int wait_status)
{
    bool killed = WIFSIGNALED(wait_status);
    reporter->summary_is_stale |=
        sw_facts_set_group(&reporter->facts, "root",
                           json_pack("{sI si}", "pid", (json_int_t)pid, killed ? "signal" : "status",
                                     killed ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status)));
}

void sw_reporter_await_no_root_end(struct sw_reporter *reporter)
{
    reporter->awaits_no_status = true;
}

static bool knew_of_it(const struct sw_reporter *reporter, const char *sentence)
{
    const json_t *notes = json_object_get(reporter->facts.json, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (strcmp(json_string_value(json_array_get(notes, i)) ?: "", sentence) == 0)
            return true;
    return false;
}

/* With no recording of a problem, its kind and its process are all that is known. */
static void announce_unsaved(struct sw_reporter *reporter, const struct sw_tally *tally)
{
    for (size_t i = 0; i < SW_MAX_UNSAVED; i++) {
        uint32_t pid = (uint32_t)(tally->first_unsaved[i] >> 32), kind = (uint32_t)tally->first_unsaved[i];
        if (!pid || kind >= SW_INCIDENT_COUNT)
            continue;
        SW_AUTO_FREE char *sentence =
            sw_format("pid %u has a problem of the kind %s, but its evidence could not be saved: %s", pid,
                      sw_incidents[kind].name, strerror((int)tally->last_error));
        if (knew_of_it(reporter, sentence))
            continue;
        sw_reporter_add_note(reporter, sentence);
        sw_run_say(reporter, SW_LINE_WARNING, "%s", sentence);
    }
}

void sw_reporter_set_tally(struct sw_reporter *reporter, const struct sw_tally *tally)
{
    json_t *counts = json_object();
    sw_json_set_number(counts, "brief", (double)tally->brief);
    sw_json_set_number(counts, "unrecordable", (double)tally->unrecordable);
    sw_json_set_number(counts, "sandboxed", (double)tally->sandboxed);
    sw_json_set_number(counts, "cramped", (double)tally->cramped);
    sw_json_set_number(counts, "meters_lost",
                       tally->metered > SW_MAX_METERED_BRIEF ? (double)(tally->metered - SW_MAX_METERED_BRIEF)
                                                             : 0);
    sw_json_set_number(counts, "threadless", (double)tally->threadless);
    sw_json_set_number(counts, "lost_calls", (double)tally->lost_calls);
    sw_json_set_number(counts, "foreign", (double)tally->foreign);
    sw_json_set_number(counts, "traced", (double)tally->traced);
    sw_json_set_number(counts, "emulated", (double)tally->emulated);
    sw_json_set_number(counts, "old_glibc", (double)tally->old_glibc);
    sw_json_set_number(counts, "lost_records", (double)tally->lost_records);
    sw_json_set_number(counts, "unfinished", (double)tally->unfinished);
    sw_json_set_number(counts, "unsaved", (double)tally->unsaved);
    announce_unsaved(reporter, tally);
    sw_json_set_number(counts, "last_error", (double)tally->last_error);
    reporter->summary_is_stale |= sw_facts_set_group(&reporter->facts, "tally", counts);
}

void sw_reporter_set_kill_log(struct sw_reporter *reporter, const struct sw_kill_log *log)
{
    reporter->facts.kills = log;
}

void sw_reporter_add_note(struct sw_reporter *reporter, const char *sentence)
{
    sw_json_add_to_set(sw_json_array_at(reporter->facts.json, "notes"), sentence);
    reporter->facts.is_stale = reporter->summary_is_stale = true;
}

void sw_run_free_process(struct sw_run_process *process)
{
    close_recording(process);
    json_decref(process->command);
    sw_run_notes_free(&process->notes);
    json_decref(process->pauses);
    free(process->io.items);
    json_decref(process->meters);
    json_decref(process->actions);
    free(process->page_part);
    sw_map_free(&process->incidents);
    sw_map_free(&process->suppressed);
    free(process);
}

void sw_reporter_close(struct sw_reporter *reporter)
{
    if (!reporter)
        return;
    SW_EACH(process, &reporter->processes)
        sw_run_free_process(*process);
    SW_EACH(incident, &reporter->incidents) {
        json_decref(incident->json);
        free(incident->page_part);
        free(incident->page_place);
        free(incident->headline);
    }
    free(reporter->processes.items);
    free(reporter->following.items);
    free(reporter->incidents.items);
    sw_interner_free(&reporter->files);
    json_decref(reporter->awaited_counters);
    json_decref(reporter->meter_names);
    json_decref(reporter->numbers);
    sw_facts_free(&reporter->facts);
    json_decref(reporter->warnings);
    json_decref(reporter->unresolved);
    sw_symbols_free(reporter->symbols);
    close(reporter->directory);
    free(reporter->absolute_path);
    free(reporter->path);
    free(reporter);
}
