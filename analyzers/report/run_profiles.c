/* profile/EVENT.folded and EVENT.svg: the whole run, with all its processes together. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/base/buffer.h"
#include "analyzers/base/memory.h"
#include "analyzers/blame/heap_series.h"
#include "analyzers/draw/flame.h"
#include "analyzers/profile/filter.h"
#include "analyzers/profile/whole_run.h"
#include "analyzers/report/state.h"
#include "analyzers/run/main_process.h"

/* One part in this many of max_disk is left for the last summary to grow in. */
#define SUMMARY_RESERVE 32

struct named_profile {
    char *name;
    struct sw_profile profile;
};

struct gathered {
    struct sw_tracer tracer;
    struct sw_profile profiles[SW_PROFILE_COUNT];
    SW_ARRAY(struct named_profile) named;
    bool has_regions, entered_region;
    struct sw_reporter *reporter;
    int folder;
    bool attached; /* so the heap was not seen */
};

struct sw_filter sw_filter_of_run(const struct sw_reporter *reporter)
{
    struct sw_filter filter = {&reporter->view, UINT64_MAX};
    SW_EACH(process, &reporter->processes)
        if ((*process)->head.pid && (*process)->head.realtime_ns < filter.began_ns)
            filter.began_ns = (*process)->head.realtime_ns;
    return filter;
}

/* Gives the profile its final unit, and warns if the filters did not work as the user expects. */
static void finish_profile(struct sw_reporter *reporter, struct sw_profile *profile, const char *name)
{
    if (reporter->view.by_count)
        profile->unit = SW_UNIT_COUNT;
    struct sw_error error;
    if (!sw_filter_check(&reporter->view, profile, name, &error))
        sw_run_warn(reporter, sw_copy_text(error.text));
}

/* Saves those of the files for which max_disk leaves room. */
static int save_what_fits(struct sw_reporter *reporter, const struct sw_bundle *files, int folder)
{
    int result = 0;
    SW_EACH(file, &files->files) {
        struct stat old = {0};
        sw_buffer_flush(&(*file)->contents);
        size_t size = (*file)->contents.size;
        fstatat(folder, (*file)->name, &old, AT_SYMLINK_NOFOLLOW);
        uint64_t growth = size > (uint64_t)old.st_size ? size - (uint64_t)old.st_size : 0;
        if (growth + reporter->max_disk / SUMMARY_RESERVE > sw_run_disk_room(reporter))
            sw_run_warn(reporter,
                        sw_format("profile/%s does not fit in max_disk; `selfwatch report %s` writes it",
                                  (*file)->name, reporter->path));
        else if (result == 0)
            result = sw_bundle_save(&(struct sw_bundle){.files = {file, 1, 1}}, folder);
    }
    return result;
}

static void save_exit_snapshot(struct gathered *all, const struct sw_recording *recording)
{
    struct sw_evidence snapshot = recording->heap;
    struct sw_heap_series series;
    struct sw_bundle files = {0};
    SW_AUTO_FREE char *name = sw_format("exit-%u.heap", recording->process.head.pid);
    sw_heap_series_read(&series, &all->tracer, recording,
                        &(struct sw_incident){.evidence = {&snapshot, 1, 1}});
    sw_heap_snapshot_write(sw_bundle_add(&files, name), &series, 0);
    sw_run_wrote(all->reporter, "profile", save_what_fits(all->reporter, &files, all->folder));
    sw_heap_series_free(&series);
    sw_bundle_free(&files);
}

static void add_if_whole_run(struct gathered *all, struct sw_profile *profile,
                             const struct sw_recording *recording, struct sw_profile_kind kind)
{
    if (sw_coverage_of(recording, &kind) == SW_COVERS_RUN)
        sw_profile_add_recording(profile, &all->tracer, recording, &kind);
}

/* Each process numbers the named events in its own way. */
static struct sw_profile *profile_called(struct gathered *all, const char *name)
{
    SW_EACH(named, &all->named)
        if (strcmp(named->name, name) == 0)
            return &named->profile;
    struct named_profile *named = SW_PUSH(&all->named);
    struct sw_profile_kind kind = sw_profile_kind_called(name);
    *named = (struct named_profile){sw_copy_text(name), sw_profile_of_kind(&kind)};
    return &named->profile;
}

static void add_recording(struct gathered *all, const struct sw_recording *recording)
{
    all->attached |= (recording->process.head.flags & SW_PROCESS_ATTACHED) != 0;
    all->has_regions |= recording->has_regions;
    all->entered_region |= recording->regions.count > 0;
    for (int index = 0; index < SW_PROFILE_COUNT; index++)
        add_if_whole_run(all, &all->profiles[index], recording, sw_profile_kind_at(index));
    for (enum sw_event event = SW_FIRST_NAMED_EVENT; event < SW_EVENT_LIMIT; event++) {
        const char *name = recording->event_names[event];
        if (name && !sw_sampled_only_on_request(recording, event))
            add_if_whole_run(all, profile_called(all, name), recording, sw_profile_kind_called(name));
    }
    if (sw_exact_exit(recording))
        save_exit_snapshot(all, recording);
}

/* Recordings that were closed are read again, one at a time, so that memory stays bounded. */
static void add_process(struct gathered *all, const struct sw_run_process *process)
{
    if (process->recording) {
        add_recording(all, process->recording);
        return;
    }
    struct sw_recording *recording = process->readable ? sw_run_reread(all->reporter, process) : NULL;
    if (!recording)
        return;
    add_recording(all, recording);
    sw_recording_close(recording);
}

/* The file is sent on alone, so it names the program. */
static char *subtitle_of(const struct sw_reporter *reporter, const struct sw_event_info *event)
{
    const struct sw_run_process *main_process = sw_run_main_process(reporter);
    bool is_heap = event->name == sw_events[SW_EVENT_HEAP].name;
    return sw_format("%s of %s", is_heap ? "Each process's last snapshot in a run" : "The whole run",
                     main_process ? main_process->program : "a program");
}

static int save_profile(struct sw_reporter *reporter, int folder, const struct sw_profile *profile,
                        const struct sw_event_info *event)
{
    struct sw_bundle files = {0};
    SW_AUTO_FREE char *folded = sw_format("%s.folded", event->name);
    SW_AUTO_FREE char *svg = sw_format("%s.svg", event->name);
    SW_AUTO_FREE char *title = sw_format("%s: %s", event->name, event->help);
    sw_profile_write_folded(sw_bundle_add(&files, folded), profile);
    SW_AUTO_FREE char *subtitle = subtitle_of(reporter, event);
    sw_profile_write_flame(sw_bundle_add(&files, svg), profile, title, subtitle);
    int result = save_what_fits(reporter, &files, folder);
    sw_bundle_free(&files);
    return result;
}

static void save_named_profiles(struct gathered *all)
{
    SW_EACH(named, &all->named) {
        struct sw_event_info info = sw_profile_kind_called(named->name).info;
        finish_profile(all->reporter, &named->profile, named->name);
        if (named->profile.total + named->profile.filtered > 0)
            sw_run_wrote(all->reporter, "profile",
                         save_profile(all->reporter, all->folder, &named->profile, &info));
        else
            sw_run_warn(all->reporter,
                        sw_format("there is no profile of %s, because none was counted", named->name));
        sw_profile_free(&named->profile);
        free(named->name);
    }
    free(all->named.items);
}

static int save_last_snapshot(struct sw_reporter *reporter, int folder, struct sw_tracer *tracer)
{
    const struct sw_run_process *chosen = NULL;
    SW_EACH(process, &reporter->processes)
        if ((*process)->has_snapshot &&
            sw_is_preferred_main(&(*process)->head, chosen ? &chosen->head : NULL))
            chosen = *process;
    struct sw_recording *recording = chosen ? sw_run_reread(reporter, chosen) : NULL;
    if (!recording)
        return 0;
    struct sw_bundle files = {0};
    if (recording->heap.head)
        sw_heap_write_last(sw_bundle_add(&files, "heap.heap"), tracer, recording);
    int result = save_what_fits(reporter, &files, folder);
    sw_bundle_free(&files);
    sw_recording_close(recording);
    return result;
}

void sw_run_write_profiles(struct sw_reporter *reporter)
{
    int folder = sw_folder_make(reporter->directory, "profile");
    if (!sw_run_wrote(reporter, "profile", folder))
        return;
    struct gathered all = {.tracer.symbols = reporter->symbols, .reporter = reporter, .folder = folder};
    struct sw_filter filter = sw_filter_of_run(reporter);
    all.tracer.filter = &filter;
    for (int index = 0; index < SW_PROFILE_COUNT; index++) {
        struct sw_profile_kind kind = sw_profile_kind_at(index);
        all.profiles[index] = sw_profile_of_kind(&kind);
    }
    SW_EACH(process, &reporter->processes)
        add_process(&all, *process);
    for (int kind = 0; kind < SW_PROFILE_COUNT; kind++) {
        struct sw_event_info info = sw_profile_kind_at(kind).info;
        struct sw_profile *profile = &all.profiles[kind];
        finish_profile(reporter, profile, info.name);
        if (profile->total + profile->filtered > 0 || kind == SW_EVENT_CPU ||
            (kind == SW_EVENT_HEAP && !all.attached))
            sw_run_wrote(reporter, "profile", save_profile(reporter, folder, profile, &info));
        sw_profile_free(profile);
    }
    save_named_profiles(&all);
    if (all.has_regions && !all.entered_region)
        sw_run_warn(reporter,
                    sw_copy_text("nothing was profiled, because no call of the --begin function was seen"));
    sw_run_wrote(reporter, "profile", save_last_snapshot(reporter, folder, &all.tracer));
    for (size_t i = 0; i < json_array_size(all.tracer.unresolved); i++)
        sw_json_add_to_set(reporter->unresolved, json_string_value(json_array_get(all.tracer.unresolved, i)));
    sw_tracer_free(&all.tracer);
    close(folder);
}
