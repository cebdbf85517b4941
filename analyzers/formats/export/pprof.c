#include "analyzers/formats/export/pprof.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#include "analyzers/formats/export/pprof_tables.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8
#define CHUNK_SIZE 65536U

enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };

struct sample_types {
    const char *count, *total, *unit;
    const char *estimate; /* why the figures are not exact, or NULL */
};

#define HEAP_ESTIMATE "bytes and objects are estimated from sampled blocks"
static const struct sample_types types_of_event[SW_EVENT_COUNT] = {
    [SW_EVENT_CPU] = {"samples", "cpu", "nanoseconds",
                      "CPU time is estimated from samples whose rate may vary; the period is their mean"},
    [SW_EVENT_HEAP] = {"inuse_objects", "inuse_space", "bytes", HEAP_ESTIMATE},
    [SW_EVENT_ALLOC] = {"alloc_objects", "alloc_space", "bytes", HEAP_ESTIMATE},
    [SW_EVENT_LOCK] = {"contentions", "delay", "nanoseconds", NULL},
    [SW_EVENT_IO] = {"io_calls", "io_time", "nanoseconds",
                     "calls and times are estimated from sampled calls"},
    [SW_EVENT_WALL] = {"samples", "wall", "nanoseconds", "each stack's time is estimated from samples"},
    [SW_EVENT_MMAP] = {"mmap_calls", "mmap_space", "bytes", NULL},
};

/* By thread and trace. */
struct sums {
    SW_ARRAY(struct sw_kept_sample) all;
    struct sw_map places;
    double count; /* of all that have been written */
};

struct sw_pprof {
    struct sw_profile_kind kind;
    struct sample_types types; /* a named event has no count apart from its total */
    bool by_count, shows_allocated;
    struct sw_pprof_tables tables;

    struct sums sums, allocated; /* of this recording */

    double total;
    uint64_t began_ns, ended_ns, duration_ns; /* by the wall clock */
    uint64_t heap_gap;                        /* the widest */
    bool heap_is_sampled;
};

struct sw_pprof *sw_pprof_new(const struct sw_profile_kind *kind, bool by_count)
{
    struct sw_pprof *pprof = sw_alloc(1, sizeof *pprof);
    pprof->kind = *kind;
    pprof->by_count = by_count || kind->by_count;
    if (kind->event < SW_EVENT_COUNT)
        pprof->types = types_of_event[kind->event];
    else
        pprof->types = (struct sample_types){NULL, kind->info.name, "count",
                                             "each stack's count is an estimate if the events were sampled"};
    return pprof;
}

static void clear(struct sums *sums)
{
    sw_map_free(&sums->places);
    free(sums->all.items);
    *sums = (struct sums){.count = sums->count};
}

void sw_pprof_free(struct sw_pprof *pprof)
{
    sw_pprof_tables_free(&pprof->tables);
    clear(&pprof->sums);
    clear(&pprof->allocated);
    free(pprof);
}

static void add_to(struct sums *sums, const struct sw_kept_sample *sample)
{
    uint64_t *place = sw_map_at(&sums->places, (uint64_t)sample->tid << 32 | sample->trace->index);
    if (!*place) {
        *SW_PUSH(&sums->all) = (struct sw_kept_sample){.trace = sample->trace, .tid = sample->tid};
        *place = sums->all.count;
    }
    sums->all.items[*place - 1].weight += sample->weight;
    sums->all.items[*place - 1].count += sample->count;
}

void sw_pprof_take(void *context, const struct sw_kept_sample *sample)
{
    add_to(&((struct sw_pprof *)context)->sums, sample);
}

void sw_pprof_show_allocated(struct sw_pprof *pprof)
{
    pprof->shows_allocated = true;
}

void sw_pprof_take_allocated(void *context, const struct sw_kept_sample *sample)
{
    add_to(&((struct sw_pprof *)context)->allocated, sample);
}

static uint64_t as_int64(double value)
{
    return value < 0x1p63 ? (uint64_t)llround(value) : INT64_MAX;
}

static void add_label(struct sw_pprof *pprof, sw_proto *sample, const char *key, const char *text)
{
    if (!*text)
        return;
    sw_proto label = {0};
    sw_proto_number(&label, LABEL_KEY, sw_pprof_string(&pprof->tables, key));
    sw_proto_number(&label, LABEL_TEXT, sw_pprof_string(&pprof->tables, text));
    sw_proto_nest(sample, SAMPLE_LABEL, &label);
}

/* As text, since pprof takes a number for a quantity. */
static void add_id_label(struct sw_pprof *pprof, sw_proto *sample, const char *key, uint32_t id)
{
    char text[16];
    snprintf(text, sizeof text, "%u", id);
    add_label(pprof, sample, key, id ? text : "");
}

/* Counts may be fractions. Rounding the running sum keeps their total. */
static void add_values(const struct sw_pprof *pprof, sw_proto *values, struct sums *sums,
                       const struct sw_kept_sample *sum)
{
    if (pprof->types.count)
        sw_proto_element(values, as_int64(sums->count + sum->count) - as_int64(sums->count));
    sw_proto_element(values, as_int64(sum->weight));
    sums->count += sum->count;
}

static void add_sample(struct sw_pprof *pprof, const struct sw_recording *recording,
                       const struct sw_kept_sample *sum, bool is_allocated)
{
    sw_proto sample = {0};
    sw_proto locations = sw_pprof_locations(&pprof->tables, recording, sum->trace);
    sw_proto_nest(&sample, SAMPLE_LOCATIONS, &locations);

    sw_proto values = {0};
    if (pprof->shows_allocated)
        add_values(pprof, &values, &pprof->allocated, is_allocated ? sum : &(struct sw_kept_sample){0});
    add_values(pprof, &values, &pprof->sums, is_allocated ? &(struct sw_kept_sample){0} : sum);
    sw_proto_nest(&sample, SAMPLE_VALUES, &values);
    pprof->total += sum->weight;

    const struct sw_recorded_thread *thread = sum->tid ? sw_recording_thread(recording, sum->tid) : NULL;
    add_label(pprof, &sample, "host", recording->process.host);
    add_label(pprof, &sample, "program", recording->process.program);
    add_id_label(pprof, &sample, "pid", recording->process.head.pid);
    add_id_label(pprof, &sample, "tid", sum->tid);
    add_label(pprof, &sample, "thread", thread ? thread->name : "");
    sw_proto_nest(&pprof->tables.profile, SW_PPROF_SAMPLE, &sample);
}

/* Time that two recordings share counts once, and time between runs not at all. */
static void cover(struct sw_pprof *pprof, uint64_t began_ns, uint64_t ended_ns)
{
    if (!pprof->began_ns || began_ns < pprof->began_ns)
        pprof->began_ns = began_ns;
    if (began_ns < pprof->ended_ns)
        began_ns = pprof->ended_ns;
    if (ended_ns > began_ns) {
        pprof->duration_ns += ended_ns - began_ns;
        pprof->ended_ns = ended_ns;
    }
}

void sw_pprof_end_recording(struct sw_pprof *pprof, const struct sw_recording *recording, uint64_t from_ns,
                            uint64_t to_ns)
{
    if (!pprof->sums.all.count && !pprof->allocated.all.count)
        return;
    cover(pprof, sw_recording_realtime(recording, from_ns), sw_recording_realtime(recording, to_ns));
    const struct sw_heap_head *heap = recording->heap.head;
    pprof->heap_is_sampled |= !heap || heap->sample_bytes;
    if (heap && heap->sample_bytes > pprof->heap_gap)
        pprof->heap_gap = heap->sample_bytes;
    sw_pprof_mapping(&pprof->tables, recording, recording->process.executable); /* the first is the program */
    SW_EACH(sum, &pprof->sums.all)
        add_sample(pprof, recording, sum, false);
    SW_EACH(sum, &pprof->allocated.all)
        add_sample(pprof, recording, sum, true);
    clear(&pprof->sums);
    clear(&pprof->allocated);
}

void sw_pprof_set_time(struct sw_pprof *pprof, uint64_t began_ns, uint64_t duration_ns)
{
    pprof->began_ns = began_ns;
    pprof->duration_ns = duration_ns;
}

static void add_type(struct sw_pprof_tables *tables, unsigned field, const char *name, const char *unit)
{
    sw_proto type = {0};
    sw_proto_number(&type, TYPE_NAME, sw_pprof_string(tables, name));
    sw_proto_number(&type, TYPE_UNIT, sw_pprof_string(tables, unit));
    sw_proto_nest(&tables->profile, field, &type);
}

static void add_sample_types(struct sw_pprof_tables *tables, const struct sample_types *types)
{
    if (types->count)
        add_type(tables, SW_PPROF_SAMPLE_TYPE, types->count, "count");
    add_type(tables, SW_PPROF_SAMPLE_TYPE, types->total, types->unit);
}

static bool is_of_the_heap(const struct sw_pprof *pprof)
{
    return pprof->kind.event == SW_EVENT_HEAP || pprof->kind.event == SW_EVENT_ALLOC;
}

static void add_period(struct sw_pprof *pprof)
{
    const struct sample_types *types = &pprof->types;
    struct sw_pprof_tables *tables = &pprof->tables;
    uint64_t period = 1;
    if (pprof->kind.event == SW_EVENT_CPU || pprof->kind.event == SW_EVENT_WALL) {
        add_type(tables, SW_PPROF_PERIOD_TYPE, types->total, types->unit);
        period = pprof->sums.count > 0 ? as_int64(pprof->total / pprof->sums.count) : 0;
    } else if (is_of_the_heap(pprof)) {
        add_type(tables, SW_PPROF_PERIOD_TYPE, "space", "bytes");
        period = pprof->heap_is_sampled ? pprof->heap_gap : 1;
    } else {
        add_type(tables, SW_PPROF_PERIOD_TYPE, types->count ? types->count : types->total, "count");
    }
    sw_proto_number(&tables->profile, SW_PPROF_PERIOD, period);
}

void sw_pprof_remark(struct sw_pprof *pprof, char *text)
{
    sw_proto_number(&pprof->tables.profile, SW_PPROF_COMMENT, sw_pprof_string(&pprof->tables, text));
    free(text);
}

static void describe(struct sw_pprof *pprof)
{
    const struct sample_types *types = &pprof->types;
    struct sw_pprof_tables *tables = &pprof->tables;
    const struct sample_types *first = pprof->shows_allocated ? &types_of_event[SW_EVENT_ALLOC] : types;
    add_sample_types(tables, first);
    if (first != types)
        add_sample_types(tables, types);
    const char *shown = pprof->by_count && first->count ? first->count : first->total;
    sw_proto_number(&tables->profile, SW_PPROF_DEFAULT_SAMPLE_TYPE, sw_pprof_string(tables, shown));
    add_period(pprof);
    sw_proto_number(&tables->profile, SW_PPROF_TIME_NANOS, pprof->began_ns);
    sw_proto_number(&tables->profile, SW_PPROF_DURATION_NANOS, pprof->duration_ns);
    sw_pprof_remark(pprof, sw_format("selfwatch %s: %s", pprof->kind.info.name, pprof->kind.info.help));
    if (types->estimate && (!is_of_the_heap(pprof) || pprof->heap_is_sampled))
        sw_pprof_remark(pprof, sw_copy_text(types->estimate));
}

static bool write_gzipped(FILE *out, const sw_proto *bytes)
{
    z_stream stream = {.next_in = bytes->items};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    uint8_t chunk[CHUNK_SIZE];
    int result = Z_OK;
    while (result == Z_OK) {
        size_t left = bytes->count - stream.total_in;
        stream.avail_in = left < CHUNK_SIZE ? (uInt)left : CHUNK_SIZE;
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        result = deflate(&stream, stream.avail_in == left ? Z_FINISH : Z_NO_FLUSH);
        fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
    return result == Z_STREAM_END;
}

bool sw_pprof_write(struct sw_pprof *pprof, FILE *out)
{
    describe(pprof);
    return write_gzipped(out, &pprof->tables.profile);
}
