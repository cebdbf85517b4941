/* Takes hold of what names a process's frames and may vanish with it: its perf map, and the files that only
 * its mount namespace has. */
#include <stdlib.h>
#include <unistd.h>

#include "analyzers/base/memory.h"
#include "analyzers/report/state.h"
#include "analyzers/run/names.h"

static bool is_in_another_namespace(uint32_t pid)
{
    struct stat ours, theirs;
    SW_AUTO_FREE char *path = sw_format("/proc/%u/ns/mnt", pid);
    return stat(path, &theirs) == 0 && stat("/proc/self/ns/mnt", &ours) == 0 && ours.st_ino != theirs.st_ino;
}

static void hold_modules(struct sw_reporter *reporter, struct sw_run_process *process)
{
    const struct sw_recording *recording = process->recording;
    if (process->modules_seen >= recording->modules.count)
        return;
    if (is_in_another_namespace(recording->process.head.pid))
        for (size_t i = process->modules_seen; i < recording->modules.count; i++)
            sw_symbols_hold(reporter->symbols, &recording->modules.items[i]);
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

void sw_run_gather_names(struct sw_reporter *reporter, struct sw_run_process *process, bool finishing)
{
    const struct sw_recording *recording = process->recording;
    if (!recording || !recording->process.head.pid)
        return;
    hold_modules(reporter, process);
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
