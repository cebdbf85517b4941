#include "injector/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/text.h"
#include "analyzers/profile/filter.h"
#include "analyzers/run/listing.h"
#include "analyzers/run/names.h"
#include "injector/say.h"

struct input {
    char *path;
    uint64_t began_ns, run_began_ns; /* by the wall clock; the first is 0 if that is lost */
    uint64_t records;
};

struct sw_inputs {
    SW_ARRAY(struct input) files;
    struct sw_interner identities; /* in step with `files`, until they are sorted */
    struct sw_interner profile_names;
    struct sw_map coverage; /* from the number of a name to the best of any recording */
    size_t repeats, next;
    struct sw_recording *recording;
    struct sw_filter filter;
    struct sw_tracer tracer;
};

bool sw_is_recorded_input(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return sw_is_recording_name(path);
    if (S_ISDIR(status.st_mode) || sw_is_recording_name(path))
        return true;
    struct sw_file_header header = {0};
    int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool found = read(fd, &header, sizeof header) == sizeof header &&
                 memcmp(header.magic, SW_RECORDING_MAGIC, sizeof header.magic) == 0;
    close(fd);
    return found;
}

static bool has_records(const struct sw_recording *recording, struct sw_error *error)
{
    if (recording->status.records)
        return true;
    return recording->status.refusal[0]
               ? sw_fail_more(error, "%s: %s", recording->path, recording->status.refusal)
               : sw_fail_more(error, "%s holds no whole record", recording->path);
}

static void say_what_is_missing(const struct sw_recording *recording)
{
    const struct sw_read_status *status = &recording->status;
    const char *path = recording->path;
    if (status->refusal[0])
        sw_say("%s: %s", path, status->refusal);
    if (status->damaged_bytes || status->cut_bytes)
        sw_say("%s is %s; every whole record was used", path,
               status->damaged_bytes ? "damaged" : "cut short");
    if (!recording->process.head.pid)
        sw_say("%s has lost its pid and its clock, so it is taken to begin with its run", path);
    if (status->unknown_records)
        sw_say("%s has records that need a newer selfwatch; they were skipped", path);
    if (!recording->ticks.count)
        return;
    const uint64_t *totals = recording->ticks.items[recording->ticks.count - 1].values;
    if (totals[SW_COUNTER_TRIMMED_RECORDS])
        sw_say("%s lacks its oldest records, which were removed to stay within max_disk", path);
    if (totals[SW_COUNTER_LOST_SAMPLES] || totals[SW_COUNTER_LOST_RECORDS])
        sw_say("%s lacks %s samples and %s records that could not be written", path,
               sw_format_count((double)totals[SW_COUNTER_LOST_SAMPLES]).text,
               sw_format_count((double)totals[SW_COUNTER_LOST_RECORDS]).text);
}

static void note_profile(struct sw_inputs *inputs, const struct sw_recording *recording,
                         struct sw_profile_kind kind)
{
    size_t number = sw_intern(&inputs->profile_names, kind.info.name, strlen(kind.info.name));
    uint64_t *best = sw_map_at(&inputs->coverage, number);
    enum sw_coverage coverage = sw_coverage_of(recording, &kind);
    if (coverage > *best)
        *best = coverage;
}

/* Of two copies of one process's recording, the fuller is used. */
static void add_input(struct sw_inputs *inputs, const struct sw_recording *recording)
{
    const struct sw_process *process = &recording->process;
    uint64_t identity[] = {process->head.pid, process->head.realtime_ns, process->started_ns};
    size_t number = sw_intern(&inputs->identities, identity, sizeof identity);
    if (number == inputs->files.count)
        (void)SW_PUSH(&inputs->files);
    else
        inputs->repeats++;
    struct input *file = &inputs->files.items[number];
    if (recording->status.records <= file->records)
        return;
    say_what_is_missing(recording);
    free(file->path);
    file->path = sw_copy_text(recording->path);
    file->began_ns = process->head.realtime_ns;
    file->records = recording->status.records;
    for (int index = 0; index < SW_PROFILE_COUNT; index++)
        note_profile(inputs, recording, sw_profile_kind_at(index));
    for (int event = SW_FIRST_NAMED_EVENT; event < SW_EVENT_LIMIT; event++)
        if (recording->event_names[event])
            note_profile(inputs, recording, sw_profile_kind_called(recording->event_names[event]));
}

/* Returns whether it can be used, and lowers `run_began_ns` to its start. */
static bool survey_file(struct sw_inputs *inputs, const char *path, uint64_t *run_began_ns,
                        struct sw_error *error)
{
    struct sw_recording *recording = sw_recording_open(path);
    sw_recording_update(recording);
    bool usable = has_records(recording, error);
    if (usable)
        add_input(inputs, recording);
    if (recording->process.head.pid && recording->process.head.realtime_ns < *run_began_ns)
        *run_began_ns = recording->process.head.realtime_ns;
    sw_recording_close(recording);
    return usable;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool survey_directory(struct sw_inputs *inputs, const char *directory, uint64_t *run_began_ns,
                             struct sw_error *error)
{
    struct sw_listing listing = {0};
    int result = sw_list_run(&listing, directory);
    SW_SORT(&listing.names, by_name);
    bool usable = false;
    SW_EACH(name, &listing.names) {
        SW_AUTO_FREE char *path = sw_format("%s%s", listing.folder, *name);
        struct sw_error skipped = {0};
        usable |= survey_file(inputs, path, run_began_ns, &skipped);
        sw_say_error(&skipped);
    }
    if (result < 0)
        sw_fail_more(error, "cannot read %s: %s", listing.folder, strerror(-result));
    else if (!usable)
        sw_fail_more(
            error,
            "%s holds no recording that can be read; name the output directory of a run, or a .swr file",
            directory);
    sw_listing_free(&listing);
    return usable;
}

static bool survey_run(struct sw_inputs *inputs, const char *path, struct sw_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return sw_fail_more(error, "cannot read %s: %s; name the output directory of a run, or a .swr file",
                            path, strerror(errno));
    size_t first = inputs->files.count;
    uint64_t began_ns = UINT64_MAX;
    bool usable = (S_ISDIR(status.st_mode) ? survey_directory : survey_file)(inputs, path, &began_ns, error);
    for (size_t i = first; i < inputs->files.count; i++)
        inputs->files.items[i].run_began_ns = began_ns;
    return usable;
}

static int earliest_first(const void *left, const void *right)
{
    const struct input *a = left;
    const struct input *b = right;
    return a->began_ns != b->began_ns ? SW_COMPARE(a->began_ns, b->began_ns) : strcmp(a->path, b->path);
}

static void put_in_order(struct sw_inputs *inputs)
{
    uint64_t earliest_ns = UINT64_MAX;
    SW_EACH(file, &inputs->files)
        if (file->run_began_ns < earliest_ns)
            earliest_ns = file->run_began_ns;
    SW_EACH(file, &inputs->files) {
        if (file->run_began_ns == UINT64_MAX)
            file->run_began_ns = earliest_ns == UINT64_MAX ? 0 : earliest_ns;
        if (!file->began_ns)
            file->began_ns = file->run_began_ns;
    }
    SW_SORT(&inputs->files, earliest_first);
}

struct sw_inputs *sw_inputs_open(char *const *paths, size_t count, const struct sw_view *view,
                                 struct sw_error *error)
{
    struct sw_inputs *inputs = sw_alloc(1, sizeof *inputs);
    inputs->filter.view = view;
    inputs->tracer = (struct sw_tracer){.symbols = sw_symbols_new(NULL, 0), .filter = &inputs->filter};
    for (size_t i = 0; i < view->debug_dir_count; i++)
        sw_symbols_add_debug_dir(inputs->tracer.symbols, view->debug_dirs[i]);
    *error = (struct sw_error){0};
    bool usable = count > 0;
    for (size_t i = 0; i < count; i++)
        usable &= survey_run(inputs, paths[i], error);
    if (!usable) {
        sw_inputs_close(inputs);
        return NULL;
    }
    if (inputs->repeats)
        sw_say("the inputs repeat %zu recording%s; each counts once", inputs->repeats,
               sw_plural(inputs->repeats));
    put_in_order(inputs);
    return inputs;
}

void sw_inputs_close(struct sw_inputs *inputs)
{
    if (!inputs)
        return;
    size_t unresolved = json_array_size(inputs->tracer.unresolved);
    for (size_t i = 0; i < unresolved; i++)
        sw_say("unnamed frames: %s", json_string_value(json_array_get(inputs->tracer.unresolved, i)));
    if (unresolved)
        sw_say("--debug-dir DIR names them, if DIR holds the same builds or their debug files");
    SW_EACH(file, &inputs->files)
        free(file->path);
    free(inputs->files.items);
    sw_recording_close(inputs->recording);
    sw_interner_free(&inputs->identities);
    sw_interner_free(&inputs->profile_names);
    sw_map_free(&inputs->coverage);
    sw_tracer_free(&inputs->tracer);
    sw_symbols_free(inputs->tracer.symbols);
    free(inputs);
}

const struct sw_recording *sw_inputs_next(struct sw_inputs *inputs)
{
    sw_recording_close(inputs->recording);
    inputs->recording = NULL;
    if (inputs->next == inputs->files.count) {
        inputs->next = 0;
        return NULL;
    }
    const struct input *file = &inputs->files.items[inputs->next++];
    struct sw_recording *recording = inputs->recording = sw_recording_open(file->path);
    sw_recording_update(recording);
    struct sw_error skipped = {0};
    if (!has_records(recording, &skipped)) /* the file has been removed since the survey */
        sw_say_error(&skipped);
    recording->process.head.realtime_ns = file->began_ns;
    inputs->filter.began_ns = file->run_began_ns;
    if (!sw_name_generated_code_of_file(inputs->tracer.symbols, recording))
        sw_say("the perf map of %s is too large to use", recording->path);
    return recording;
}

struct sw_tracer *sw_inputs_tracer(struct sw_inputs *inputs)
{
    return &inputs->tracer;
}

uint64_t sw_inputs_began_ns(const struct sw_inputs *inputs)
{
    return inputs->files.items[0].began_ns;
}

static enum sw_coverage best_coverage(const struct sw_inputs *inputs, const struct sw_profile_kind *kind)
{
    for (size_t number = 0; number < inputs->profile_names.keys.count; number++)
        if (strcmp(inputs->profile_names.keys.items[number].bytes, kind->info.name) == 0)
            return (enum sw_coverage)sw_map_get(&inputs->coverage, number);
    return SW_COVERS_NOTHING;
}

bool sw_inputs_hold(const struct sw_inputs *inputs, const struct sw_profile_kind *kind,
                    struct sw_error *error)
{
    if (best_coverage(inputs, kind) != SW_COVERS_NOTHING)
        return true;
    struct sw_buffer buffer;
    FILE *list = sw_buffer_open(&buffer);
    for (size_t number = 0; number < inputs->profile_names.keys.count; number++)
        if (sw_map_get(&inputs->coverage, number) != SW_COVERS_NOTHING)
            fprintf(list, "%s%s", ftell(list) ? ", " : "",
                    (const char *)inputs->profile_names.keys.items[number].bytes);
    SW_AUTO_FREE char *held = sw_buffer_close(&buffer);
    return sw_fail(error, "no input holds samples of \"%s\"; %s%s. A run records more with --profile EVENT",
                   kind->info.name, buffer.size ? "--event can be " : "they hold none of any event", held);
}

void sw_inputs_add(struct sw_inputs *inputs, const struct sw_profile_kind *kind, struct sw_profile *profile)
{
    const struct sw_recording *recording = inputs->recording;
    enum sw_coverage coverage = sw_coverage_of(recording, kind);
    bool used = coverage != SW_COVERS_NOTHING && coverage == best_coverage(inputs, kind);
    if (coverage == SW_COVERS_CAPTURES)
        sw_say("%s has %s samples only of the captures that were asked for%s", recording->path,
               kind->info.name, used ? "" : "; they are left out, since other recordings cover whole runs");
    if (used)
        sw_profile_add_recording(profile, &inputs->tracer, recording, kind);
}

bool sw_inputs_finish(const struct sw_inputs *inputs, const struct sw_profile_kind *kind,
                      struct sw_profile *profile, struct sw_error *error)
{
    if (inputs->filter.view->by_count)
        profile->unit = SW_UNIT_COUNT;
    bool applied = sw_filter_check(inputs->filter.view, profile, kind->info.name, error);
    if (!(profile->total > 0))
        return applied && sw_fail(error, "the %s profile is empty", kind->info.name);
    if (!applied)
        sw_say("%s", error->text);
    return true;
}

bool sw_inputs_merge(struct sw_inputs *inputs, const struct sw_profile_kind *kind, struct sw_profile *profile,
                     struct sw_error *error)
{
    *profile = sw_profile_of_kind(kind);
    if (!sw_inputs_hold(inputs, kind, error))
        return false;
    while (sw_inputs_next(inputs))
        sw_inputs_add(inputs, kind, profile);
    return sw_inputs_finish(inputs, kind, profile, error);
}
