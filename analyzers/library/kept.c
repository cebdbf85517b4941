/* Buffered events: copies that last as long as the reader. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/library/library.h"

#define CHUNK_SIZE (256U << 10)

void *sw_keep_bytes(struct selfwatch_reader *reader, size_t size)
{
    size = roundup(MAX(size, 1), sizeof(uint64_t));
    if (size > reader->chunk_room) {
        reader->chunk_room = 0;
        char **place = SW_PUSH(&reader->chunks);
        *place = sw_alloc(MAX(size, CHUNK_SIZE), 1);
        reader->chunk_room = MAX(size, CHUNK_SIZE);
    }
    reader->chunk_room -= size;
    return reader->chunks.items[reader->chunks.count - 1] + reader->chunk_room;
}

static void *copy_of(struct selfwatch_reader *reader, const void *bytes, size_t size)
{
    return memcpy(sw_keep_bytes(reader, size), bytes, size);
}

static void keep_text(struct selfwatch_reader *reader, const char **text)
{
    *text = **text ? sw_intern_text(&reader->kept_texts, *text) : "";
}

static const struct selfwatch_stack *keep_stack(struct sw_source *source, const struct selfwatch_stack *stack)
{
    uint64_t *known = sw_map_at(&source->kept_stacks, stack->id);
    if (!*known) {
        struct selfwatch_stack *copy = copy_of(source->reader, stack, sizeof *stack);
        copy->frames = copy_of(source->reader, stack->frames, stack->depth * sizeof *stack->frames);
        *known = (uintptr_t)copy;
    }
    return (const struct selfwatch_stack *)*known;
}

static void keep_counters(struct selfwatch_reader *reader, struct selfwatch_counters_event *counters)
{
    const struct selfwatch_counter_value **values = sw_keep_bytes(reader, counters->count * sizeof(void *));
    for (size_t i = 0; i < counters->count; i++) {
        struct selfwatch_counter_value *value = copy_of(reader, counters->values[i], sizeof *value);
        if (value->is_own)
            keep_text(reader, &value->name);
        values[i] = value;
    }
    counters->values = values;
}

#define PLAIN(type)                                 \
    {                                               \
        sizeof(struct selfwatch_##type##_event), -1 \
    }
#define WITH_TEXT(type, member)                                                                         \
    {                                                                                                   \
        sizeof(struct selfwatch_##type##_event), (int)offsetof(struct selfwatch_##type##_event, member) \
    }

/* Texts that are not named here are constants or the source's, and so is a module. */
static const struct shape {
    size_t size;
    int passing_text;
} shapes[SW_TYPE_COUNT] = {
    [SELFWATCH_EVENT_END] = PLAIN(end),
    [SELFWATCH_EVENT_LOSS] = WITH_TEXT(loss, text),
    [SELFWATCH_EVENT_NOTE] = WITH_TEXT(note, text),
    [SELFWATCH_EVENT_COUNTERS] = PLAIN(counters),
    [SELFWATCH_EVENT_SAMPLE] = PLAIN(sample),
    [SELFWATCH_EVENT_THREAD_START... SELFWATCH_EVENT_THREAD_END] = WITH_TEXT(thread, name),
    [SELFWATCH_EVENT_PAUSE] = WITH_TEXT(pause, label),
    [SELFWATCH_EVENT_INCIDENT] = WITH_TEXT(incident, rule),
    [SELFWATCH_EVENT_CONTEXT_SWITCH] = PLAIN(switch),
    [SELFWATCH_EVENT_IO_CALL... SELFWATCH_EVENT_CALL_EXIT] = WITH_TEXT(call, target),
};

void sw_keep(struct sw_source *source, const struct selfwatch_event *event)
{
    struct selfwatch_reader *reader = source->reader;
    const struct shape *shape = &shapes[event->type];
    struct selfwatch_event *copy = copy_of(reader, event, sizeof *event);
    if (event->stack)
        copy->stack = keep_stack(source, event->stack);
    if (shape->size) {
        void *detail = copy_of(reader, event->detail, shape->size);
        if (shape->passing_text >= 0)
            keep_text(reader, (void *)((char *)detail + shape->passing_text));
        if (event->type == SELFWATCH_EVENT_COUNTERS)
            keep_counters(reader, detail);
        if (event->type == SELFWATCH_EVENT_INCIDENT)
            keep_text(reader, &((struct selfwatch_incident_event *)detail)->counter);
        copy->detail = detail;
    }
    *SW_PUSH(&reader->kept[event->type]) = copy;
    *SW_PUSH(&reader->kept[SELFWATCH_EVENT_ALL]) = copy;
}

void sw_kept_free(struct selfwatch_reader *reader)
{
    for (size_t type = 0; type < SW_TYPE_COUNT; type++)
        free(reader->kept[type].items);
    SW_EACH(chunk, &reader->chunks)
        free(*chunk);
    free(reader->chunks.items);
    sw_interner_free(&reader->kept_texts);
}

size_t selfwatch_reader_count(const struct selfwatch_reader *reader, enum selfwatch_event_type type)
{
    return reader && (size_t)type < SW_TYPE_COUNT ? reader->kept[type].count : 0;
}

const struct selfwatch_event *selfwatch_reader_event(const struct selfwatch_reader *reader,
                                                     enum selfwatch_event_type type, size_t index)
{
    return index < selfwatch_reader_count(reader, type) ? reader->kept[type].items[index] : NULL;
}
