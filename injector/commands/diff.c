#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "analyzers/base/text.h"
#include "analyzers/blame/heap_series.h"
#include "analyzers/formats/comparison.h"
#include "analyzers/run/listing.h"
#include "analyzers/run/main_process.h"
#include "injector/commands.h"
#include "injector/destination.h"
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

struct operand {
    char *path;
    struct sw_side side;
    struct sw_inputs *inputs; /* owns the traces of a recorded profile */
};

static bool copy_file(const char *path, FILE *out, struct sw_error *error)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return sw_fail(error, "%s", strerror(errno));
    char buffer[65536];
    size_t total = 0;
    for (size_t got = 0; total <= MAX_TEXT_BYTES && (got = fread(buffer, 1, sizeof buffer, in));
         total += got) {
        fwrite(buffer, 1, got, out);
        if (memmem(buffer, got, "\0\0\0", 4)) /* not even UTF-16, so it will be refused */
            break;
    }
    bool good = !ferror(in) || sw_fail(error, "%s", strerror(errno));
    fclose(in);
    return good && (total <= MAX_TEXT_BYTES || sw_fail(error, "it is larger than 1 GiB"));
}

static bool read_text(struct sw_side *side, const char *path, struct sw_error *error)
{
    struct sw_buffer buffer;
    bool copied = copy_file(path, sw_buffer_open(&buffer), error);
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    return copied && sw_side_read_text(side, text, buffer.size, error);
}

static bool read_snapshot(struct sw_side *side, const struct sw_recording *recording, struct sw_error *error)
{
    if (!recording || !recording->heap.head)
        return sw_fail(error, "%s",
                       recording && recording->status.refusal[0]
                           ? recording->status.refusal
                           : "it has no recording with a heap snapshot");
    if (recording->status.damaged_bytes || recording->status.cut_bytes)
        sw_say("%s is damaged; its last whole snapshot is used", recording->path);
    sw_side_read_snapshot(side, recording);
    return true;
}

static struct sw_recording *load(const char *path)
{
    struct sw_recording *recording = sw_recording_open(path);
    sw_recording_update(recording);
    return recording;
}

/* The recording whose snapshot stands for the run, or NULL. */
static struct sw_recording *snapshot_of_run(const char *directory)
{
    struct sw_listing listing = {0};
    sw_list_run(&listing, directory);
    struct sw_recording *best = NULL;
    SW_EACH(name, &listing.names) {
        SW_AUTO_FREE char *path = sw_format("%s%s", listing.folder, *name);
        struct sw_recording *other = load(path);
        bool better =
            other->heap.head && sw_is_preferred_main(&other->process.head, best ? &best->process.head : NULL);
        sw_recording_close(better ? best : other);
        best = better ? other : best;
    }
    sw_listing_free(&listing);
    return best;
}

static bool read_path(struct sw_side *side, const char *path, struct sw_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return sw_fail(error, "%s", strerror(errno));
    bool is_run = S_ISDIR(status.st_mode);
    struct sw_recording *recording = is_run                    ? snapshot_of_run(path)
                                     : S_ISREG(status.st_mode) ? load(path)
                                                               : NULL;
    bool is_recording = recording && (recording->status.records || sw_is_recording_name(path));
    bool good = is_run || is_recording ? read_snapshot(side, recording, error) : read_text(side, path, error);
    sw_recording_close(recording);
    return good;
}

static bool read_event(struct operand *operand, const char *event, const struct sw_view *view,
                       struct sw_error *error)
{
    struct sw_profile_kind kind = sw_profile_kind_called(event);
    operand->side.is_recorded = true;
    operand->inputs = sw_inputs_open(&operand->path, 1, view, error);
    if (!operand->inputs || !sw_inputs_merge(operand->inputs, &kind, &operand->side.profile, error))
        return false;
    for (const struct sw_recording *recording; (recording = sw_inputs_next(operand->inputs));)
        sw_side_add_builds(&operand->side, recording);
    return true;
}

static bool read_operand(struct operand *operand, const struct sw_arguments *arguments,
                         struct sw_error *error)
{
    const char *event = arguments->flags[EVENT];
    if (event && sw_is_recorded_input(operand->path))
        return read_event(operand, event, &arguments->view, error) ||
               sw_fail_more(error, "cannot compare %s", operand->path);
    return read_path(&operand->side, operand->path, error) ||
           sw_fail(error, "cannot compare %s: %s", operand->path, error->text);
}

static void free_operand(struct operand *operand)
{
    sw_side_free(&operand->side);
    sw_inputs_close(operand->inputs);
}

static int write_results(const char *path, const struct operand *old, const struct operand *new)
{
    struct sw_destination destination;
    struct sw_error error;
    if (!sw_destination_open(&destination, path, &error))
        return sw_refuse_error(&error);
    const char *suffix = path ? strrchr(path, '.') : NULL;
    bool draws = suffix && strcasecmp(suffix, ".svg") == 0;
    if (draws)
        sw_draw_comparison(destination.stream, &old->side, &new->side, old->path, new->path);
    else
        sw_write_comparison(destination.stream, &old->side, &new->side);
    if (!sw_destination_close(&destination, true, &error))
        return sw_refuse_error(&error);
    if (draws) {
        sw_write_comparison(stdout, &old->side, &new->side);
        sw_text_line(stdout,
                     "The flame graph in %s normalises each side by its total, so it shows changes of share.",
                     path);
    }
    return fflush(stdout) == 0 ? 0 : sw_refuse("cannot write the comparison: %s", strerror(errno));
}

static int compare(struct operand *old, struct operand *new, const struct sw_arguments *arguments)
{
    const char *output = arguments->flags[OUTPUT];
    if (sw_destination_is_input(output, arguments->operands, arguments->operand_count))
        return sw_refuse("%s is one of the inputs; give -o another name", output);
    struct sw_error error;
    if (!read_operand(old, arguments, &error) || !read_operand(new, arguments, &error))
        return sw_refuse_error(&error);
    if (arguments->flags[EVENT] && !old->inputs && !new->inputs)
        return sw_refuse(
            "--event chooses from recordings and output directories, and neither input is one; leave it out");
    if (old->side.is_heap != new->side.is_heap) {
        const struct operand *heap = old->side.is_heap ? old : new;
        const struct operand *other = old->side.is_heap ? new : old;
        return sw_refuse("%s is a heap snapshot and %s is a %s profile; name two of one sort%s", heap->path,
                         other->path, other->inputs ? "recorded" : "folded",
                         sw_is_recorded_input(heap->path) ? ", or add --event EVENT" : "");
    }
    return write_results(output, old, new);
}

static int diff(const struct sw_arguments *arguments)
{
    struct sw_tracer tracer = {0};
    struct operand old = {.path = arguments->operands[0], .side.tracer = &tracer};
    struct operand new = {.path = arguments->operands[1], .side.tracer = &tracer};
    int status = compare(&old, &new, arguments);
    free_operand(&old);
    free_operand(&new);
    sw_tracer_free(&tracer);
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
