/* Keeps a followed run within max_disk. Each agent trims its own recording; what no longer has a writer is
 * removed here: quiet recordings, then the recordings and folders of notices, then those of problems, each
 * oldest first. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/abi/limits_file.h"
#include "analyzers/base/memory.h"
#include "analyzers/report/page.h"
#include "analyzers/report/state.h"

/* Percentages of max_disk. The agents aim at less than FULL, and profile/ needs what is above it. */
#define FULL 85U
#define ROOMY 78U
#define UNMEASURED 3U /* growth after which the directory is measured, whatever that costs */
/* Below this, the excess is the quiet data of live processes, which their agents are about to trim. */
#define INCIDENTS_SHARE 55U
/* The next two limits bound the reporter's memory and summary.json, however small the files are. */
#define MAX_ENDED 5000U
#define MAX_INCIDENTS 2000U
#define SUMMARY_ENTRY_BYTES 1000ULL
#define MAX_FOLDER_DEPTH 2

static DIR *list_folder(int parent, const char *name)
{
    int fd = sw_folder_open(parent, name);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder && fd >= 0)
        close(fd);
    return folder;
}

static const char *next_name(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

static uint64_t size_of(int parent, const char *name, int depth) // NOLINT(misc-no-recursion): `depth` ends it
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return (uint64_t)status.st_size;
    DIR *folder = depth > 0 ? list_folder(parent, name) : NULL;
    if (!folder)
        return 0;
    uint64_t size = 0;
    for (const char *inner; (inner = next_name(folder));)
        size += size_of(dirfd(folder), inner, depth - 1);
    closedir(folder);
    return size;
}

static uint64_t size_of_report(int incidents, const char *name)
{
    DIR *folder = list_folder(incidents, name);
    if (!folder)
        return 0;
    uint64_t size = 0;
    for (const char *file; (file = next_name(folder));)
        size += sw_is_report_file(file) ? size_of(dirfd(folder), file, 0) : 0;
    closedir(folder);
    return size;
}

static uint64_t size_of_reports(const struct sw_reporter *reporter)
{
    DIR *folder = list_folder(reporter->directory, "incidents");
    if (!folder)
        return 0;
    uint64_t size = 0;
    for (const char *name; (name = next_name(folder));)
        size += size_of_report(dirfd(folder), name);
    closedir(folder);
    return size;
}

/* Whatever else the user keeps in the directory is not ours to make room for. */
static uint64_t size_of_run(const struct sw_reporter *reporter)
{
    static const char *const ours[] = {SW_RECORDINGS_FOLDER, "profile", "summary.json", SW_PAGE_FILE};
    /* The next summary is written beside the last. */
    uint64_t size = reporter->processes.count * SUMMARY_ENTRY_BYTES + size_of_reports(reporter);
    for (size_t i = 0; i < SW_COUNT_OF(ours); i++)
        size += size_of(reporter->directory, ours[i], MAX_FOLDER_DEPTH);
    return size;
}

void sw_run_note_growth(struct sw_reporter *reporter, struct sw_run_process *process, uint64_t size)
{
    if (size > process->size)
        reporter->grown_bytes += size - process->size + (process->size ? 0 : 2 * SUMMARY_ENTRY_BYTES);
    process->size = size;
    if (reporter->max_disk && reporter->grown_bytes > reporter->max_disk / 100 * UNMEASURED)
        reporter->next_clearing_ns = 0;
}

uint64_t sw_run_disk_room(const struct sw_reporter *reporter)
{
    if (!reporter->max_disk)
        return UINT64_MAX;
    uint64_t used = size_of_run(reporter);
    return used < reporter->max_disk ? reporter->max_disk - used : 0;
}

static uint64_t less(uint64_t amount, uint64_t part)
{
    return amount > part ? amount - part : 0;
}

static void count_removed(struct sw_reporter *reporter, const char *key, uint64_t amount, bool highest)
{
    uint64_t before = sw_facts_count(&reporter->facts, "removed", key);
    sw_facts_set_count(&reporter->facts, "removed", key, before + (highest ? less(amount, before) : amount));
    reporter->summary_is_stale = true;
    reporter->next_summary_ns = 0;
}

struct clearing {
    struct sw_reporter *reporter;
    int recordings;
    SW_ARRAY(struct sw_run_process *) ended; /* oldest first */
    uint64_t excess_bytes, excess_recordings;
};

static int first_ended_first(const void *left, const void *right)
{
    const struct sw_run_process *a = *(struct sw_run_process *const *)left;
    const struct sw_run_process *b = *(struct sw_run_process *const *)right;
    return SW_COMPARE(a->head.realtime_ns + a->duration_ns, b->head.realtime_ns + b->duration_ns);
}

/* The program's own recording stays, for the summary. Of a restarted service, the latest tells most. */
static void find_ended(struct clearing *clearing)
{
    const struct sw_run_process *root = sw_run_latest_root(clearing->reporter);
    SW_EACH(process, &clearing->reporter->processes)
        if ((*process)->done && !(*process)->recording && *process != root)
            *SW_PUSH(&clearing->ended) = *process;
    SW_SORT(&clearing->ended, first_ended_first);
}

enum worth { QUIET, NOTICES, PROBLEMS };

static enum worth worth_of(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    if (!process->incidents.count)
        return QUIET;
    SW_EACH(incident, &reporter->incidents)
        if (incident->shown.pid == process->head.pid && !incident->shown.notice)
            return PROBLEMS;
    return NOTICES;
}

static void remove_recordings(struct clearing *clearing, enum worth worth)
{
    SW_EACH(each, &clearing->ended) {
        struct sw_run_process *process = *each;
        if (!clearing->excess_bytes && !clearing->excess_recordings)
            return;
        if (worth_of(clearing->reporter, process) != worth)
            continue;
        uint64_t size = size_of(clearing->recordings, process->file, 0);
        if (unlinkat(clearing->recordings, process->file, 0) != 0 && size)
            continue;
        static const char *const suffixes[] = {SW_NAMES_SUFFIX, SW_ACTIONS_SUFFIX};
        for (size_t i = 0; i < SW_COUNT_OF(suffixes); i++) {
            SW_AUTO_FREE char *companion = sw_format("%s%s", process->file, suffixes[i]);
            unlinkat(clearing->recordings, companion, 0);
        }
        process->removed = true;
        clearing->excess_bytes = less(clearing->excess_bytes, size + 2 * SUMMARY_ENTRY_BYTES);
        clearing->excess_recordings = less(clearing->excess_recordings, 1);
        count_removed(clearing->reporter, "recordings", 1, false);
        for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
            count_removed(clearing->reporter, sw_counters[counter].name, process->totals[counter],
                          sw_counters[counter].type == SW_GAUGE);
    }
}

static uint64_t size_of_incidents(const struct clearing *clearing)
{
    uint64_t size = size_of_reports(clearing->reporter);
    SW_EACH(process, &clearing->ended)
        size += (*process)->incidents.count ? size_of(clearing->recordings, (*process)->file, 0) : 0;
    SW_EACH(incident, &clearing->reporter->incidents)
        size += incident->json ? SUMMARY_ENTRY_BYTES : 0;
    return size;
}

void sw_run_remove_folder(int parent, const char *name)
{
    DIR *folder = list_folder(parent, name);
    if (!folder)
        return;
    for (const char *file; (file = next_name(folder));)
        if (sw_is_report_file(file))
            unlinkat(dirfd(folder), file, 0);
    closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

/* The newest incident stays, whatever its size. */
static void remove_incidents(struct clearing *clearing, enum worth worth)
{
    struct sw_reporter *reporter = clearing->reporter;
    size_t kept = 0;
    const struct sw_run_incident *newest = NULL;
    SW_EACH(incident, &reporter->incidents)
        if (incident->json) {
            kept++;
            newest = incident;
        }
    size_t before = kept;
    int parent = sw_folder_open(reporter->directory, "incidents");
    SW_EACH(incident, &reporter->incidents) {
        if (parent < 0 || incident == newest || (!clearing->excess_bytes && kept <= MAX_INCIDENTS))
            break;
        if (!incident->json || incident->open_steps || (incident->shown.notice ? NOTICES : PROBLEMS) != worth)
            continue;
        const char *name = strchr(incident->shown.folder, '/') + 1;
        clearing->excess_bytes =
            less(clearing->excess_bytes, size_of_report(parent, name) + SUMMARY_ENTRY_BYTES);
        sw_run_remove_folder(parent, name);
        sw_run_forget_incident(reporter, incident);
        count_removed(reporter, "incidents", 1, false);
        kept--;
    }
    if (parent >= 0)
        close(parent);
    if (kept < before)
        sw_run_save_numbers(reporter, clearing->recordings);
}

static void forget_removed_processes(struct sw_reporter *reporter)
{
    struct sw_interner files = {0};
    size_t kept = 0;
    SW_EACH(each, &reporter->processes) {
        struct sw_run_process *process = *each;
        if (process->removed) {
            sw_run_free_process(process);
            continue;
        }
        size_t number = sw_intern(&files, process->file, strlen(process->file));
        process->file = files.keys.items[number].bytes;
        reporter->processes.items[kept++] = process;
    }
    reporter->processes.count = kept;
    sw_interner_free(&reporter->files);
    reporter->files = files;
}

static void clear(struct clearing *clearing)
{
    struct sw_reporter *reporter = clearing->reporter;
    uint64_t percent = reporter->max_disk / 100, used = size_of_run(reporter);
    reporter->grown_bytes = 0;
    find_ended(clearing);
    clearing->excess_bytes = used > FULL * percent ? used - ROOMY * percent : 0;
    clearing->excess_recordings = less(clearing->ended.count, MAX_ENDED);
    bool any_excess = clearing->excess_bytes || clearing->excess_recordings;
    remove_recordings(clearing, QUIET);
    if (clearing->excess_bytes) {
        uint64_t over_share = less(size_of_incidents(clearing), INCIDENTS_SHARE * percent);
        clearing->excess_bytes -= less(clearing->excess_bytes, over_share);
    }
    for (enum worth worth = NOTICES; worth <= PROBLEMS; worth++) {
        remove_recordings(clearing, worth);
        remove_incidents(clearing, worth);
    }
    if (any_excess)
        forget_removed_processes(reporter);
}

void sw_run_keep_small(struct sw_reporter *reporter)
{
    struct clearing clearing = {.reporter = reporter,
                                .recordings = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER)};
    if (clearing.recordings < 0)
        return;
    if (!reporter->max_disk) {
        json_t *limits = sw_json_load(clearing.recordings, SW_LIMITS_FILE);
        json_int_t max_disk = json_integer_value(json_object_get(limits, "max_disk"));
        reporter->max_disk = max_disk > 0 ? (uint64_t)max_disk : 0;
        json_decref(limits);
    }
    if (reporter->max_disk)
        clear(&clearing);
    free(clearing.ended.items);
    close(clearing.recordings);
}
