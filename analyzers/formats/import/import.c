#include "analyzers/formats/import/import.h"

#include <stdlib.h>

#include "analyzers/formats/import/scan.h"

/* A line counts for the first that recognises it. Folded stacks come last, since much else ends in a number.
 */
static const struct sw_text_format *const formats[] = {
    &sw_heap_text, &sw_gdb_text, &sw_jstack_text, &sw_perf_script_text, &sw_folded_diff_text, &sw_folded_text,
};

#define FORMAT_COUNT (sizeof formats / sizeof(const struct sw_text_format *))
#define FOLDED (FORMAT_COUNT - 1)
#define CLEAR_VOTE 64 /* a few frames of gdb outweigh a listing of registers */

const struct sw_text_format *sw_text_format_at(size_t index)
{
    return index < FORMAT_COUNT ? formats[index] : NULL;
}

const struct sw_text_format *sw_text_format_named(const char *name)
{
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (strcmp(name, formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

/* The index of the format, or the number of formats. */
static size_t format_of_line(const char *line)
{
    size_t index = 0;
    for (; index < FORMAT_COUNT; index++) {
        char *copy = sw_copy_text(line);
        bool recognised = formats[index]->recognises && formats[index]->recognises(copy);
        free(copy);
        if (recognised)
            break;
    }
    return index;
}

static const struct sw_text_format *likeliest_format(const struct sw_line_reader *lines)
{
    size_t votes[FORMAT_COUNT + 1] = {0};
    struct sw_line_reader preview = sw_line_reader_preview(lines);
    for (const char *line; (line = sw_line_reader_next(&preview));) {
        size_t index = format_of_line(line);
        bool is_vague = index == FOLDED && !strchr(line, ';');
        votes[index] += is_vague ? 1 : CLEAR_VOTE;
    }
    sw_line_reader_close(&preview);
    size_t best = FOLDED;
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        if (votes[i] && formats[i] == &sw_heap_text) /* it declares itself, once */
            return formats[i];
        if (votes[i] && votes[i] >= votes[best])
            best = i;
    }
    return formats[best];
}

bool sw_import_recognise(struct sw_import *import, const struct sw_line_reader *lines)
{
    const char *refusal = lines->error ? strerror(lines->error) : sw_line_reader_binary_kind(lines);
    if (refusal)
        return sw_fail(&import->refusal, "%s", refusal);
    if (!import->format) {
        import->format = likeliest_format(lines);
        if (import->format == &sw_folded_text && sw_folded_is_differential(import, lines))
            import->format = &sw_folded_diff_text;
    }
    return true;
}

void sw_import_read(struct sw_import *import, FILE *in)
{
    struct sw_line_reader lines;
    sw_line_reader_open(&lines, in);
    if (sw_import_recognise(import, &lines))
        import->format->read(import, &lines);
    if (lines.error && !import->refusal.size)
        sw_fail(&import->refusal, "%s", strerror(lines.error));
    sw_line_reader_close(&lines);
}

void sw_import_free(struct sw_import *import)
{
    SW_EACH(event, &import->events) {
        sw_profile_free(&event->profile);
        sw_profile_free(&event->before);
    }
    free(import->events.items);
    sw_interner_free(&import->event_names);
    sw_interner_free(&import->thread_names);
    sw_interner_free(&import->builds);
    free(import->remark);
}

char *sw_import_next_line(struct sw_import *import, struct sw_line_reader *lines)
{
    for (char *line; (line = sw_line_reader_next(lines));) {
        if (lines->fault) {
            sw_import_fault_at(import, lines->number, lines->fault, "");
            continue;
        }
        /* Kept for a report, since readers cut the line up. */
        const char *text = sw_past_blanks(line);
        size_t length = strnlen(text, sizeof import->excerpt - sizeof "...");
        while (length && (text[length] & 0xc0) == 0x80)
            length--;
        memcpy(import->excerpt, text, length);
        memcpy(import->excerpt + length, text[length] ? "..." : "\0\0\0", sizeof "...");
        return line;
    }
    return NULL;
}

void sw_import_fault_at(struct sw_import *import, size_t line, const char *cause, const char *text)
{
    import->faults++;
    import->on_fault(import->context, line, cause, text);
}

void sw_import_fault(struct sw_import *import, const struct sw_line_reader *lines, const char *cause)
{
    if (cause)
        sw_import_fault_at(import, lines->number, cause, import->excerpt);
}

struct sw_imported_event *sw_import_sample(struct sw_import *import, struct sw_measured measured)
{
    size_t index = sw_intern(&import->event_names, measured.event, strlen(measured.event));
    if (index == import->events.count) {
        const char *kept = import->event_names.keys.items[index].bytes;
        measured.counted = measured.counted == measured.event ? kept : measured.counted;
        measured.event = kept;
        SW_PUSH(&import->events)->measured = measured;
    }
    import->events.items[index].samples++;
    return &import->events.items[index];
}

struct sw_thread_id sw_import_thread(struct sw_import *import, struct sw_thread_id thread)
{
    import->has_threads |= *thread.name || thread.tid;
    return (struct sw_thread_id){sw_intern_text(&import->thread_names, thread.name), thread.tid};
}

struct sw_frame sw_import_frame(struct sw_import *import, struct sw_parsed_frame frame)
{
    SW_AUTO_FREE char *unnamed = NULL;
    if (!*frame.name)
        unnamed = *frame.module == '[' ? sw_copy_text(frame.module)
                                       : sw_format("[%s]", *frame.module ? frame.module : "unknown");
    return sw_frame_named(import->tracer, unnamed ? unnamed : frame.name, frame.module, frame.kind);
}

void sw_import_dumped_thread(struct sw_import *import, struct sw_thread_id thread, sw_frame_list *frames)
{
    if (!frames->count) {
        import->stackless_threads++;
        return;
    }
    struct sw_measured threads = {.event = "", .has_unit = true, .counted = "threads"};
    struct sw_weighted stack = {.trace = sw_trace_of_frames(import->tracer, frames), .value = 1, .count = 1};
    sw_profile_put(&sw_import_sample(import, threads)->profile, stack, &thread);
}
