#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "agent/abi/run.h"
#include "analyzers/base/text.h"
#include "analyzers/blame/heap_series.h"
#include "analyzers/formats/comparison.h"
#include "injector/commands.h"
#include "injector/inputs.h"
#include "injector/say.h"

#define MAX_TEXT_BYTES (1U << 30)

enum { OUTPUT, EVENT };

static const struct sw_flag flags[] = {
    [OUTPUT] = {"--output", 'o', "FILE",
                "A name ending in .svg gets a differential flame graph; any other gets the text"},
    [EVENT] = {"--event", 0, "EVENT",
               "Of recordings and output directories, compare this profile, such as cpu"},
    {0},
};

struct side {
    char *path;
    struct sw_text_profile profile;
    struct sw_inputs *inputs;  /* owns the names of a recorded profile */
    struct sw_interner builds; /* and this its builds */
};

/* A function with an `out` writes the input's text there, and returns NULL, or why not, to free. */

static char *copy_file(const char *path, FILE *out)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return sw_copy_text(strerror(errno));
    char buffer[65536];
    size_t total = 0;
    for (size_t got = 0; total <= MAX_TEXT_BYTES && (got = fread(buffer, 1, sizeof buffer, in));
         total += got) {
        fwrite(buffer, 1, got, out);
        if (memmem(buffer, got, "\0\0\0", 4)) /* not even UTF-16, so it will be refused */
            break;
    }
    const char *fault = ferror(in)               ? strerror(errno)
                        : total > MAX_TEXT_BYTES ? "it is larger than 1 GiB"
                                                 : NULL;
    fclose(in);
    return fault ? sw_copy_text(fault) : NULL;
}

static char *last_snapshot(const struct sw_recording *recording, FILE *out)
{
    if (!recording || !recording->heap.head)
        return sw_copy_text(recording && recording->status.refusal[0]
                                ? recording->status.refusal
                                : "it has no recording with a heap snapshot");
    if (recording->status.damaged_bytes || recording->status.cut_bytes)
        sw_say("%s is damaged; its last whole snapshot is used", recording->path);
    struct sw_tracer tracer = {.symbols = sw_symbols_new(NULL, 0)};
    sw_heap_write_last(out, &tracer, recording);
    sw_symbols_free(tracer.symbols);
    sw_tracer_free(&tracer);
    return NULL;
}

static struct sw_recording *load(const char *path)
{
    struct sw_recording *recording = sw_recording_open(path);
    sw_recording_update(recording);
    return recording;
}

static char *snapshot_of_run(const char *directory, FILE *out)
{
    char *recordings = sw_format("%s/" SW_RECORDINGS_FOLDER, directory);
    DIR *folder = opendir(recordings);
    struct sw_recording *best = NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *path = sw_format("%s/%s", recordings, entry->d_name);
        struct sw_recording *other = load(path);
        bool better =
            other->heap.head && (!best || sw_speaks_for_run(&other->process.head, &best->process.head));
        sw_recording_close(better ? best : other);
        best = better ? other : best;
        free(path);
    }
    char *fault = last_snapshot(best, out);
    sw_recording_close(best);
    if (folder)
        closedir(folder);
    free(recordings);
    return fault;
}

static char *text_of(const char *path, FILE *out)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return sw_copy_text(strerror(errno));
    if (S_ISDIR(status.st_mode))
        return snapshot_of_run(path, out);
    const char *suffix = strrchr(path, '.');
    struct sw_recording *recording = S_ISREG(status.st_mode) ? load(path) : NULL;
    bool is_recording =
        recording && (recording->status.records || (suffix && strcmp(suffix, SW_RECORDING_SUFFIX) == 0));
    char *fault = is_recording ? last_snapshot(recording, out) : copy_file(path, out);
    sw_recording_close(recording);
    return fault;
}

static bool read_input(const char *path, struct sw_text_profile *profile)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&text, &size);
    char *fault = text_of(path, out);
    fclose(out);
    if (!fault)
        fault = sw_text_profile_read(profile, text, size);
    bool good = !fault;
    if (fault)
        sw_say("cannot compare %s: %s", path, fault);
    free(fault);
    free(text);
    return good;
}

static void add_builds(struct side *side, const struct sw_recording *recording)
{
    SW_EACH(module, &recording->modules) {
        char *build = sw_heap_build_text(module);
        size_t known = side->builds.keys.count;
        if (build && sw_intern(&side->builds, build, strlen(build)) == known)
            *SW_PUSH(&side->profile.builds) = side->builds.keys.items[known].bytes;
        free(build);
    }
}

static void add_stack(struct sw_text_profile *profile, const struct sw_weighted *stack)
{
    struct sw_text_site *site = SW_PUSH(&profile->sites);
    *site = (struct sw_text_site){.value = stack->value, .source = ""};
    for (size_t depth = 0; depth < stack->trace->depth; depth++) {
        const struct sw_frame *frame = &stack->trace->frames[depth];
        enum sw_frame_kind origin = frame->function->origin;
        const char *module = origin == SW_FRAME_KIND_KERNEL ? SW_KERNEL_MODULE
                             : origin == SW_FRAME_KIND_JIT  ? SW_JIT_MODULE
                                                            : frame->at->module;
        *SW_PUSH(&site->frames) = (struct sw_text_frame){frame->function->name, module ? module : ""};
    }
}

static bool read_event(struct side *side, const char *event, const struct sw_view *view)
{
    struct sw_merged_profile merged;
    side->inputs = sw_inputs_open(&side->path, 1, view);
    if (!side->inputs || !sw_inputs_merge(side->inputs, event, &merged)) {
        sw_say("cannot compare %s", side->path);
        return false;
    }
    side->profile = (struct sw_text_profile){
        .is_recorded = true, .unit = merged.profile.unit, .counted = merged.profile.counted};
    SW_EACH(stack, &merged.profile.stacks)
        add_stack(&side->profile, stack);
    sw_merged_profile_free(&merged);
    for (const struct sw_recording *recording; (recording = sw_inputs_next(side->inputs));)
        add_builds(side, recording);
    return true;
}

static bool read_side(struct side *side, const struct sw_arguments *arguments)
{
    if (arguments->flags[EVENT] && sw_is_recorded_input(side->path))
        return read_event(side, arguments->flags[EVENT], &arguments->view);
    return read_input(side->path, &side->profile);
}

static void free_side(struct side *side)
{
    sw_text_profile_free(&side->profile);
    sw_interner_free(&side->builds);
    sw_inputs_close(side->inputs);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static int write_results(const char *path, const struct side *old, const struct side *new)
{
    FILE *file = path && strcmp(path, "-") != 0 ? fopen(path, "we") : stdout;
    if (!file)
        return sw_refuse("cannot write %s: %s", path, strerror(errno));
    const char *suffix = path ? strrchr(path, '.') : NULL;
    bool draws = suffix && strcasecmp(suffix, ".svg") == 0;
    bool written = !draws || sw_draw_comparison(file, &old->profile, &new->profile, old->path, new->path);
    if (!draws)
        sw_write_comparison(file, &old->profile, &new->profile);
    if (file != stdout) {
        written &= !ferror(file);
        if (fclose(file) != 0 || !written)
            return sw_refuse("cannot write %s: %s", path, strerror(errno));
    }
    if (draws) {
        sw_write_comparison(stdout, &old->profile, &new->profile);
        sw_text_line(stdout,
                     "The flame graph in %s normalises each side by its total, so it shows changes of share.",
                     path);
    }
    return fflush(stdout) == 0 ? 0 : sw_refuse("cannot write the comparison: %s", strerror(errno));
}

static int compare(struct side *old, struct side *new, const struct sw_arguments *arguments)
{
    const char *output = arguments->flags[OUTPUT];
    if (output && (is_same_file(output, old->path) || is_same_file(output, new->path)))
        return sw_refuse("%s is one of the inputs; give -o another name", output);
    if (!read_side(old, arguments) || !read_side(new, arguments))
        return SW_EXIT_USAGE;
    if (arguments->flags[EVENT] && !old->inputs && !new->inputs)
        return sw_refuse(
            "--event chooses from recordings and output directories, and neither input is one; leave it out");
    if (old->profile.is_heap != new->profile.is_heap) {
        const struct side *heap = old->profile.is_heap ? old : new;
        const struct side *other = old->profile.is_heap ? new : old;
        return sw_refuse("%s is a heap snapshot and %s is a %s profile; name two of one sort%s", heap->path,
                         other->path, other->inputs ? "recorded" : "folded",
                         sw_is_recorded_input(heap->path) ? ", or add --event EVENT" : "");
    }
    return write_results(output, old, new);
}

static int diff(const struct sw_arguments *arguments)
{
    struct side old = {.path = arguments->operands[0]};
    struct side new = {.path = arguments->operands[1]};
    int status = compare(&old, &new, arguments);
    free_side(&old);
    free_side(&new);
    return status;
}

const struct sw_command sw_command_diff = {
    .name = "diff",
    .operands = "OLD NEW",
    .min_operands = 2,
    .max_operands = 2,
    .help = "Compare two heap snapshots or two profiles, as text and as a flame graph",
    .flags = flags,
    .run = diff,
};
