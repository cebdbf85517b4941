/* Takes hold of what names a process's frames and may vanish with it: its perf map and its modules'
 * files. Keeps the names that were found. */
#include <stdlib.h>
#include <unistd.h>

#include "agent/abi/limits_file.h"
#include "analyzers/base/memory.h"
#include "analyzers/report/state.h"
#include "analyzers/run/names.h"

#define MAX_STACKS_NAMED 50000
/* The kept names take no more than one part in this many of max_disk. */
#define DISK_DIVISOR 32

static void hold_modules(struct sw_reporter *reporter, struct sw_run_process *process)
{
    const struct sw_recording *recording = process->recording;
    if (process->modules_seen >= recording->modules.count)
        return;
    if (!recording->finished)
        for (size_t i = process->modules_seen; i < recording->modules.count; i++)
            sw_symbols_hold(reporter->symbols, &recording->modules.items[i], reporter->directory);
    process->modules_seen = recording->modules.count;
}

static void save_names(struct sw_reporter *reporter, int folder, const char *file,
                       const sw_generated_names *names)
{
    struct sw_bundle files = {0};
    sw_perf_map_write(sw_bundle_add(&files, file), names);
    sw_run_wrote(reporter, SW_RECORDINGS_FOLDER, sw_bundle_save(&files, folder));
    sw_bundle_free(&files);
}

static void look_for_map(struct sw_run_process *process)
{
    if (!process->has_perf_map)
        process->perf_map = sw_perf_map_open(process->recording);
    process->has_perf_map = process->perf_map >= 0;
}

/* The saved names serve once the process has ended, unless its own map is still open. */
static void name_generated(struct sw_reporter *reporter, struct sw_run_process *process,
                           sw_generated_names *names)
{
    SW_AUTO_FREE char *file = sw_format("%s" SW_NAMES_SUFFIX, process->file);
    int folder = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
    int kept = process->has_perf_map ? -1 : sw_file_open(folder, file);
    if (kept < 0)
        look_for_map(process);
    int map = process->has_perf_map ? process->perf_map : kept;
    if (!sw_name_from_map(reporter->symbols, process->recording, map, names))
        sw_run_warn(reporter, sw_format("the perf map of process %u is too large to use",
                                        process->recording->process.head.pid));
    else if (process->has_perf_map)
        save_names(reporter, folder, file, names);
    if (kept >= 0)
        close(kept);
    if (folder >= 0)
        close(folder);
}

void sw_run_drop_perf_map(struct sw_run_process *process)
{
    if (process->has_perf_map)
        close(process->perf_map);
    process->has_perf_map = false;
}

static void begin_keeping_names(struct sw_reporter *reporter)
{
    int folder = sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER);
    sw_symbols_keep_names(reporter->symbols, folder);
    if (folder >= 0)
        close(folder);
}

/* A later export may need frames that no report showed. */
static void name_every_frame(struct sw_reporter *reporter, const struct sw_recording *recording)
{
    for (size_t i = 0; i < recording->stacks.count && i < MAX_STACKS_NAMED; i++) {
        const struct sw_stack *stack = &recording->stacks.items[i];
        for (size_t depth = 0; depth < stack->depth; depth++)
            if (sw_recording_module(recording, SW_FRAME_MODULE(stack->frames[depth])))
                sw_symbols_frame(reporter->symbols, recording, stack->frames[depth], SW_DETAIL_NAMES);
    }
}

static size_t room_for_names(int folder)
{
    json_t *limits = sw_json_load(folder, SW_LIMITS_FILE);
    json_int_t share = json_integer_value(json_object_get(limits, "max_disk")) / DISK_DIVISOR;
    json_decref(limits);
    return share > 0 && share < SW_KEPT_NAMES_MAX_BYTES ? (size_t)share : SW_KEPT_NAMES_MAX_BYTES;
}

void sw_run_save_kept_names(struct sw_reporter *reporter)
{
    struct sw_kept_names *kept = sw_symbols_kept(reporter->symbols);
    int folder = kept && kept->changed ? sw_folder_open(reporter->directory, SW_RECORDINGS_FOLDER) : -1;
    if (folder < 0)
        return;
    sw_kept_load(kept, folder); /* another reporter may have added to the file */
    struct sw_bundle files = {0};
    sw_kept_write(kept, sw_bundle_add(&files, SW_KEPT_NAMES_FILE), room_for_names(folder));
    kept->changed =
        !sw_run_wrote(reporter, SW_RECORDINGS_FOLDER "/" SW_KEPT_NAMES_FILE, sw_bundle_save(&files, folder));
    sw_bundle_free(&files);
    close(folder);
}

void sw_run_gather_names(struct sw_reporter *reporter, struct sw_run_process *process, bool finishing)
{
    const struct sw_recording *recording = process->recording;
    if (!recording || !recording->process.head.pid)
        return;
    if (!sw_symbols_kept(reporter->symbols))
        begin_keeping_names(reporter);
    hold_modules(reporter, process);
    if (finishing || recording->finished)
        name_every_frame(reporter, recording);
    if (!recording->finished)
        look_for_map(process);
    uint64_t revisions = 0;
    SW_EACH(incident, &recording->incidents)
        revisions += incident->revision;
    /* A map may be large, so it is read only when a report is due. */
    if (!finishing && !recording->finished && revisions == process->named_revisions)
        return;
    process->named_revisions = revisions;
    sw_generated_names names = sw_generated_addresses(recording);
    if (names.count)
        name_generated(reporter, process, &names);
    sw_generated_free(&names);
}
