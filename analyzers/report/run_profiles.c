/* profile/EVENT.folded and EVENT.svg: the whole run, with all its processes together. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "analyzers/report/run.h"

/* One part in this many of max_disk is left for the last summary to grow in. */
#define SUMMARY_RESERVE 32

static void add_recording(struct sw_profile profiles[SW_EVENT_COUNT], struct sw_tracer *tracer,
                          const struct sw_recording *recording)
{
    for (enum sw_event event = 0; event < SW_EVENT_COUNT; event++)
        if (event != SW_EVENT_HEAP)
            sw_profile_add_samples(&profiles[event], tracer, recording, event, 0, UINT64_MAX);
    const struct sw_heap_row *rows = recording->heap.rows;
    for (size_t i = 0; recording->heap.head && i < recording->heap.row_count; i++)
        sw_profile_add(&profiles[SW_EVENT_HEAP], sw_trace_of(tracer, recording, rows[i].stack),
                       (double)rows[i].bytes);
}

/* Recordings that were let go are read again, one at a time, so that memory stays bounded. */
static void add_process(const struct sw_reporter *reporter, const struct sw_run_process *process,
                        struct sw_profile profiles[SW_EVENT_COUNT], struct sw_tracer *tracer)
{
    if (process->recording) {
        add_recording(profiles, tracer, process->recording);
        return;
    }
    struct sw_recording *recording =
        process->readable ? sw_run_open_recording(reporter, process->file) : NULL;
    if (!recording)
        return;
    sw_recording_update(recording);
    add_recording(profiles, tracer, recording);
    sw_recording_close(recording);
}

/* Saves those of the files for which max_disk leaves room. */
static int save_what_fits(struct sw_reporter *reporter, const struct sw_bundle *files, int folder)
{
    int result = 0;
    SW_EACH(file, &files->files) {
        struct stat old = {0};
        fflush((*file)->stream);
        fstatat(folder, (*file)->name, &old, AT_SYMLINK_NOFOLLOW);
        uint64_t growth = (*file)->size > (uint64_t)old.st_size ? (*file)->size - (uint64_t)old.st_size : 0;
        if (growth + reporter->max_disk / SUMMARY_RESERVE > sw_run_disk_room(reporter))
            sw_run_warn(reporter,
                        sw_format("profile/%s does not fit in max_disk; `selfwatch report %s` writes it",
                                  (*file)->name, reporter->path));
        else if (result == 0)
            result = sw_bundle_save(&(struct sw_bundle){.files = {file, 1, 1}}, folder);
    }
    return result;
}

static int save_profile(struct sw_reporter *reporter, int folder, const struct sw_profile *profile,
                        const struct sw_event_info *event)
{
    struct sw_bundle files = {0};
    char *folded = sw_format("%s.folded", event->name);
    char *svg = sw_format("%s.svg", event->name);
    char *title = sw_format("%s: %s", event->name, event->help);
    sw_profile_write_folded(sw_bundle_add(&files, folded), profile);
    sw_profile_write_flame(sw_bundle_add(&files, svg), profile, title,
                           event == &sw_events[SW_EVENT_HEAP] ? "each process's last snapshot"
                                                              : "the whole run");
    int result = save_what_fits(reporter, &files, folder);
    sw_bundle_free(&files);
    free(title);
    free(svg);
    free(folded);
    return result;
}

void sw_run_write_profiles(struct sw_reporter *reporter)
{
    int folder = sw_folder_make(reporter->directory, "profile");
    if (!sw_run_wrote(reporter, "profile", folder))
        return;
    struct sw_tracer tracer = {.symbols = reporter->symbols};
    struct sw_profile profiles[SW_EVENT_COUNT] = {0};
    SW_EACH(process, &reporter->processes)
        add_process(reporter, *process, profiles, &tracer);
    for (enum sw_event event = 0; event < SW_EVENT_COUNT; event++) {
        profiles[event].unit = sw_events[event].unit;
        if (profiles[event].total > 0 || event == SW_EVENT_CPU || event == SW_EVENT_HEAP)
            sw_run_wrote(reporter, "profile",
                         save_profile(reporter, folder, &profiles[event], &sw_events[event]));
        sw_profile_free(&profiles[event]);
    }
    for (size_t i = 0; i < json_array_size(tracer.unresolved); i++)
        sw_json_add_to_set(reporter->unresolved, json_string_value(json_array_get(tracer.unresolved, i)));
    sw_tracer_free(&tracer);
    close(folder);
}
