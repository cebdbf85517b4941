/* The text of `perf script`: a heading for each sample, with its frame or above its call chain. */
#include <stdlib.h>

#include "analyzers/base/clock.h"
#include "analyzers/formats/import/import.h"
#include "analyzers/formats/import/perf_line.h"
#include "analyzers/formats/import/scan.h"

struct sample {
    bool is_open;
    bool is_wanted;
    bool has_chain;       /* so the frame in its heading, if any, is not needed */
    size_t doubtful_line; /* of a heading that could be any text, until a frame confirms it */
    struct sw_thread_id thread;
    double period;  /* negative if it has none */
    size_t inlined; /* how many of the last frames await the kind of the function that holds them */
};

struct reader {
    struct sw_import *import;
    struct sample sample;
    sw_frame_list frames;
    struct sw_interner event_names;
    const char *event;
    bool has_headings, has_times;
    double first_seconds;
};

static bool is_clock(const char *event)
{
    return sw_after(event, "cpu-clock") || sw_after(event, "task-clock");
}

static void add_sample(struct reader *reader)
{
    struct sw_import *import = reader->import;
    bool has_period = reader->sample.period >= 0;
    struct sw_measured measured = {.event = reader->event, .has_unit = true};
    if (has_period && is_clock(measured.event))
        measured.unit = SW_UNIT_NS;
    else if (has_period)
        measured.counted = *measured.event ? measured.event : "events";
    struct sw_imported_event *event = sw_import_sample(import, measured);
    /* Where texts with and without periods were joined, only the number of samples is known of all. */
    if (has_period != (event->measured.unit == SW_UNIT_NS || event->measured.counted) &&
        !import->refusal.size)
        sw_fail(&import->refusal, "only some of its samples have periods, so they cannot be added; run "
                                  "perf script with the same -F for all");
    struct sw_weighted stack = {.trace = sw_trace_of_frames(import->tracer, &reader->frames),
                                .value = has_period ? reader->sample.period : 1,
                                .count = 1};
    sw_profile_put(&event->profile, stack, &reader->sample.thread);
}

static void end_sample(struct reader *reader)
{
    if (reader->sample.doubtful_line)
        sw_import_fault_at(reader->import, reader->sample.doubtful_line,
                           "it is neither a sample nor a frame of perf script", "");
    else if (reader->sample.is_wanted)
        add_sample(reader);
    reader->sample = (struct sample){0};
    reader->frames.count = 0;
}

static void push_frame(struct reader *reader, const struct sw_perf_frame *frame)
{
    struct sw_tracer *tracer = reader->import->tracer;
    const struct sw_parsed_frame *named = &frame->named;
    for (; !frame->is_inlined && reader->sample.inlined; reader->sample.inlined--) {
        struct sw_frame *inner = &reader->frames.items[reader->frames.count - reader->sample.inlined];
        if (inner->function->kind != SW_FRAME_KIND_KERNEL && named->kind != SW_FRAME_KIND_OTHER)
            *inner = sw_frame_named(tracer, inner->function->name, NULL, named->kind);
    }
    reader->sample.inlined += frame->is_inlined;
    *SW_PUSH(&reader->frames) = sw_import_frame(reader->import, *named);
}

static bool is_in_range(struct reader *reader, double seconds)
{
    if (!reader->has_times)
        reader->first_seconds = seconds;
    reader->has_times = true;
    double since_ns = seconds > reader->first_seconds ? (seconds - reader->first_seconds) * SW_SECOND_NS : 0;
    const struct sw_import *import = reader->import;
    return since_ns >= (double)import->from_ns && (!import->to_ns || since_ns <= (double)import->to_ns);
}

static void begin_sample(struct reader *reader, const struct sw_perf_heading *heading)
{
    end_sample(reader);
    if (heading->is_bookkeeping)
        return;
    reader->event = sw_intern_text(&reader->event_names, heading->event);
    reader->sample = (struct sample){.is_open = true,
                                     .is_wanted = !heading->has_time || is_in_range(reader, heading->seconds),
                                     .thread = sw_import_thread(reader->import, heading->thread),
                                     .period = heading->has_period ? heading->period : -1};
    if (heading->has_frame)
        push_frame(reader, &heading->frame);
}

static const char *read_frame(struct reader *reader, char *line)
{
    struct sw_perf_frame frame;
    bool is_frame = sw_perf_parse_frame(line, &frame);
    if (!reader->sample.is_open && is_frame && !reader->has_headings)
        begin_sample(reader, &(struct sw_perf_heading){.thread.name = "", .event = ""});
    if (!reader->sample.is_open)
        return "it follows no readable sample heading";
    if (!reader->sample.has_chain)
        reader->frames.count = reader->sample.inlined = 0;
    reader->sample.has_chain = true;
    reader->sample.doubtful_line = 0;
    if (!is_frame) /* its callee must not seem to be called by its caller */
        frame = (struct sw_perf_frame){.named = {"[unreadable]", "", SW_FRAME_KIND_OTHER}};
    push_frame(reader, &frame);
    return is_frame ? NULL : "a frame is \"ADDRESS FUNCTION (MODULE)\"";
}

static bool begins_with_address(const char *line)
{
    const char *address = sw_past_blanks(line);
    size_t digits = strspn(address, SW_HEX_DIGITS);
    return address > line && digits && (!address[digits] || address[digits] == ' ');
}

static const char *read_line(struct reader *reader, char *line, size_t number)
{
    struct sw_perf_heading heading;
    if (!*line) {
        end_sample(reader);
        return NULL;
    }
    if (*line == '\t')
        return read_frame(reader, line);
    if (sw_perf_parse_heading(line, true, &heading)) {
        reader->has_headings = true;
        begin_sample(reader, &heading);
        return NULL;
    }
    if (*line == '#' || sw_after(line, "PERF_RECORD_") ||
        (reader->frames.count && sw_perf_is_source_line(line)))
        return NULL;
    bool awaits_frames = reader->sample.is_open && (reader->sample.has_chain || !reader->frames.count);
    if (awaits_frames && begins_with_address(line)) /* its tab became spaces */
        return read_frame(reader, line);
    if (reader->has_times || reader->sample.has_chain)
        return "it is neither a sample nor a frame of perf script";
    sw_perf_parse_heading(line, false, &heading);
    reader->has_headings = true;
    begin_sample(reader, &heading);
    if (reader->sample.is_open && !heading.has_frame && !(*heading.event && heading.thread.tid))
        reader->sample.doubtful_line = number;
    return NULL;
}

static void read_perf_script(struct sw_import *import, struct sw_line_reader *lines)
{
    struct reader reader = {.import = import};
    for (char *line; (line = sw_import_next_line(import, lines));)
        sw_import_fault(import, lines, read_line(&reader, line, lines->number));
    end_sample(&reader);
    if ((import->from_ns || import->to_ns) && !reader.has_times)
        import->remark = sw_copy_text("its samples have no times, so --from and --to do not apply to it");
    free(reader.frames.items);
    sw_interner_free(&reader.event_names);
}

static bool recognises(char *line)
{
    struct sw_perf_heading heading;
    if (*line == '\t' || (*line == ' ' && sw_ends_with(line, ")")))
        if (begins_with_address(line) && !strstr(line, " = "))
            return true;
    if (*line != ' ' && strchr(line, ';')) /* a folded stack may hold anything */
        return false;
    sw_perf_parse_heading(line, false, &heading);
    if (heading.has_time || !heading.has_frame)
        return heading.has_time;
    const char *name = heading.frame.named.name; /* a count in a column looks like a bare address */
    return !*name || name[strspn(name, SW_DIGITS)];
}

const struct sw_text_format sw_perf_script_text = {.name = "perf-script",
                                                   .description = "perf script",
                                                   .recognises = recognises,
                                                   .read = read_perf_script,
                                                   .has_counts = true,
                                                   .has_times = true};
