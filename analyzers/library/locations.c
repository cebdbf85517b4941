/* Names for frames and locks, on request. */
#include <stdlib.h>
#include <unistd.h>

#include "analyzers/library/library.h"
#include "analyzers/run/names.h"

/* Naming generated code reads the whole recording and its map, so that may take one part in this many of the
 * time. */
#define NAMING_TIME_DIVISOR 20

struct question {
    struct sw_source *source;
    uint64_t frame;
    enum sw_detail detail;
    const void *answer;
    int map; /* open while it is read */
};

static void gather_generated(struct sw_source *source)
{
    struct selfwatch_reader *reader = source->reader;
    struct sw_record record;
    if (!(reader->scan = sw_reader_open(source->shown.path)))
        sw_out_of_memory();
    while (sw_library_next(reader, reader->scan, &record) == SW_READ_RECORD)
        for (size_t i = 0; record.kind == SW_RECORD_STACK && i < record.row_count; i++) {
            uint64_t frame;
            sw_record_row(&record, i, &frame);
            if (SW_FRAME_MODULE(frame) == SW_MODULE_NONE &&
                (*sw_map_at(&source->generated_seen, frame))++ == 0)
                SW_PUSH(&source->generated)->address = frame;
        }
    source->outline->finished |= sw_reader_status(reader->scan)->writer_gone;
    sw_reader_close(reader->scan);
    reader->scan = NULL;
}

static void name_generated(struct question *question)
{
    struct sw_source *source = question->source;
    uint64_t began_ns = sw_library_now_ns();
    if (sw_map_get(&source->generated_seen, question->frame) || began_ns < source->next_naming_ns)
        return;
    gather_generated(source);
    question->map = sw_perf_map_find(source->outline);
    sw_generated_sort(&source->generated);
    sw_name_from_map(source->reader->symbols, source->outline, question->map, &source->generated);
    source->next_naming_ns = began_ns + (sw_library_now_ns() - began_ns) * NAMING_TIME_DIVISOR;
}

static void locate(void *context)
{
    struct question *question = context;
    struct selfwatch_reader *reader = question->source->reader;
    if (SW_FRAME_MODULE(question->frame) == SW_MODULE_NONE)
        name_generated(question);
    struct sw_locations found =
        sw_symbols_frame(reader->symbols, question->source->outline, question->frame, question->detail);
    uint64_t *known = sw_map_at(&reader->shown_locations, (uintptr_t)found.items);
    if (!*known) {
        struct selfwatch_location *shown = sw_keep_bytes(reader, found.count * sizeof *shown);
        for (size_t i = 0; i < found.count; i++) {
            const struct sw_location *own = &found.items[i];
            shown[i] = (struct selfwatch_location){own->function, own->module,
                                                   own->path,     own->line,
                                                   own->named,    i + 1 < found.count ? &shown[i + 1] : NULL};
        }
        *known = (uintptr_t)shown;
    }
    question->answer = (const void *)*known;
}

static void name_variable(void *context)
{
    struct question *question = context;
    question->answer =
        sw_symbols_data(question->source->reader->symbols, question->source->outline, question->frame);
}

static void make_symbols(void *context)
{
    ((struct selfwatch_reader *)context)->symbols = sw_symbols_new(NULL, 0);
}

static const void *ask(const struct selfwatch_process *process, void (*work)(void *), uint64_t frame,
                       enum sw_detail detail)
{
    struct question question = {(struct sw_source *)process, frame, detail, NULL, -1};
    struct selfwatch_reader *reader = process ? question.source->reader : NULL;
    if (!reader || reader->failure == SELFWATCH_READER_NO_MEMORY || reader->symbols_failed)
        return NULL;
    reader->symbols_failed = (!reader->symbols && !sw_library_try(reader, make_symbols, reader)) ||
                             !sw_library_try(reader, work, &question);
    if (question.map >= 0)
        close(question.map);
    return question.answer;
}

const struct selfwatch_location *selfwatch_reader_resolve(const struct selfwatch_process *process,
                                                          uint64_t frame, unsigned flags)
{
    return ask(process, locate, frame, flags & SELFWATCH_RESOLVE_LINES ? SW_DETAIL_LINES : SW_DETAIL_NAMES);
}

const char *selfwatch_reader_variable(const struct selfwatch_process *process, uint64_t lock)
{
    return ask(process, name_variable, lock, SW_DETAIL_NAMES);
}
