#include <string.h>
#include <unistd.h>

#include "analyzers/base/text.h"
#include "analyzers/formats/export/perf_script.h"
#include "analyzers/formats/export/pprof.h"
#include "analyzers/formats/export/timeline.h"
#include "injector/commands.h"
#include "injector/destination.h"
#include "injector/inputs.h"
#include "injector/say.h"

#define FORMAT_NAMES "folded, pprof, trace or perf-script"

enum { FORMAT, EVENT, OUTPUT };
static const struct sw_flag flags[] = {
    [FORMAT] = {"--format", 0, "FORMAT", FORMAT_NAMES},
    [EVENT] = {"--event", 0, "EVENT", "the profile, named as in a run's profile/ folder [cpu]"},
    [OUTPUT] = {"--output", 'o', "FILE", "where to write [standard output]"},
    {0},
};

struct job {
    struct sw_inputs *inputs;
    const struct sw_view *view;
    struct sw_profile_kind kind;
    struct sw_profile profile;
    FILE *out;
};

/* Each writer fails if it has nothing to write. */

static bool write_folded(struct job *job, struct sw_error *error)
{
    if (!sw_inputs_merge(job->inputs, &job->kind, &job->profile, error))
        return false;
    sw_profile_write_folded(job->out, &job->profile);
    return true;
}

static bool write_pprof(struct job *job, struct sw_error *error)
{
    struct sw_pprof *pprof = sw_pprof_new(&job->kind, job->view->by_count);
    job->profile.on_sample = sw_pprof_take;
    job->profile.context = pprof;
    for (const struct sw_recording *recording; (recording = sw_inputs_next(job->inputs));) {
        sw_inputs_add(job->inputs, &job->kind, &job->profile);
        uint64_t from_ns = recording->process.started_ns;
        uint64_t to_ns = recording->last_ns;
        if (!job->profile.is_snapshot)
            sw_filter_narrow(sw_inputs_tracer(job->inputs)->filter, recording, &from_ns, &to_ns);
        sw_pprof_end_recording(pprof, recording, from_ns, to_ns);
    }
    bool done = sw_inputs_finish(job->inputs, &job->kind, &job->profile, error);
    if (done)
        sw_pprof_write(pprof, job->out);
    sw_pprof_free(pprof);
    return done;
}

static bool write_trace(struct job *job, struct sw_error *error)
{
    (void)error;
    struct sw_tracks tracks = {.out = job->out, .origin_ns = sw_inputs_began_ns(job->inputs)};
    sw_tracks_open(&tracks);
    for (const struct sw_recording *recording;
         !ferror(job->out) && (recording = sw_inputs_next(job->inputs));)
        sw_timeline_add(&tracks, sw_inputs_tracer(job->inputs), recording, &job->kind);
    sw_tracks_close(&tracks);
    return true;
}

static bool write_perf_script(struct job *job, struct sw_error *error)
{
    enum sw_unit unit = job->view->by_count ? SW_UNIT_COUNT : job->kind.info.unit;
    struct sw_perf_script *script = sw_perf_script_new(&job->kind, unit);
    job->profile.on_sample = sw_perf_script_take;
    job->profile.context = script;
    for (const struct sw_recording *recording; (recording = sw_inputs_next(job->inputs));) {
        sw_perf_script_begin_recording(script, recording);
        sw_inputs_add(job->inputs, &job->kind, &job->profile);
    }
    bool done = sw_inputs_finish(job->inputs, &job->kind, &job->profile, error);
    if (done && sw_perf_script_skipped_ns(script))
        sw_say("the times leave out %s in which nothing was recorded",
               sw_format_duration((double)sw_perf_script_skipped_ns(script)).text);
    if (done)
        sw_perf_script_write(script, job->out);
    sw_perf_script_free(script);
    return done;
}

static const struct format {
    const char *name;
    bool (*write)(struct job *job, struct sw_error *error);
    bool is_binary, needs_times;
    bool shows_more; /* it shows more than samples, so it is worth writing without any */
} formats[] = {
    {"folded", .write = write_folded},
    {"pprof", write_pprof, .is_binary = true},
    {"trace", write_trace, .needs_times = true, .shows_more = true},
    {"perf-script", write_perf_script, .needs_times = true},
};

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; name && i < SW_COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

static const char *choice(int flag, size_t index)
{
    return flag == FORMAT && index < SW_COUNT_OF(formats) ? formats[index].name : NULL;
}

static bool convert(const struct sw_arguments *arguments, const struct format *format,
                    struct sw_profile_kind kind, FILE *out, struct sw_error *error)
{
    if (format->is_binary && isatty(fileno(out)))
        return sw_fail(error, "%s is binary, and is not written to a terminal; give -o FILE", format->name);
    struct job job = {sw_inputs_open(arguments->operands, arguments->operand_count, &arguments->view, error),
                      &arguments->view, kind, sw_profile_of_kind(&kind), out};
    bool needs_samples = !format->shows_more || kind.event != SW_EVENT_CPU;
    bool done = job.inputs && (!needs_samples || sw_inputs_hold(job.inputs, &kind, error)) &&
                format->write(&job, error);
    sw_profile_free(&job.profile);
    sw_inputs_close(job.inputs);
    return done;
}

static int export_inputs(const struct sw_arguments *arguments)
{
    const char *name = arguments->flags[FORMAT];
    const struct format *format = find_format(name);
    if (!format)
        return name ? sw_refuse("--format %s: give " FORMAT_NAMES, name)
                    : sw_refuse("export needs --format: " FORMAT_NAMES);
    struct sw_profile_kind kind =
        sw_profile_kind_called(arguments->flags[EVENT] ? arguments->flags[EVENT] : "cpu");
    if (format->needs_times && kind.event == SW_EVENT_HEAP)
        return sw_refuse("%s is a snapshot, with no times for --format %s; use folded or pprof",
                         kind.info.name, format->name);
    struct sw_destination destination;
    struct sw_error error;
    if (!sw_destination_open(&destination, arguments->flags[OUTPUT], &error))
        return sw_refuse_error(&error);
    bool complete = convert(arguments, format, kind, destination.stream, &error);
    if (!complete)
        sw_say_error(&error);
    if (!sw_destination_close(&destination, complete, &error))
        return sw_refuse_error(&error);
    return complete ? 0 : SW_EXIT_USAGE;
}

const struct sw_command sw_command_export = {
    .name = "export",
    .operands = "INPUT... --format FORMAT",
    .min_operands = 1,
    .max_operands = UINT_MAX,
    .help = "Merge output directories or recordings into folded stacks, pprof, a trace or perf script text",
    .flags = flags,
    .takes_view = true,
    .choice = choice,
    .run = export_inputs,
};
