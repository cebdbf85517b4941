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

/* A pair of sample types: a count and a total. */
struct columns {
    const char *count, *total; /* a named event has no count apart from its total */
    enum sw_unit unit;
    struct sw_profile profile; /* of the current recording, with a part for every sample */
    double written_count;
};

struct sw_pprof {
    struct sw_profile_kind kind;
    const struct sw_event_traits *traits;
    bool by_count, shows_allocated;
    struct sw_pprof_tables tables;

    struct columns own, allocated;

    double total;
    uint64_t began_ns, ended_ns, duration_ns; /* by the wall clock */
    uint64_t heap_gap;                        /* the widest */
    bool heap_is_sampled;
};

static struct columns columns_of(enum sw_event event, const char *name)
{
    const struct sw_event_traits *traits = sw_event_traits(event);
    if (event >= SW_EVENT_COUNT)
        return (struct columns){.total = name, .unit = SW_UNIT_COUNT};
    return (struct columns){
        .count = traits->pprof_count, .total = traits->pprof_total, .unit = sw_events[event].unit};
}

struct sw_pprof *sw_pprof_new(const struct sw_profile_kind *kind, bool by_count)
{
    struct sw_pprof *pprof = sw_alloc(1, sizeof *pprof);
    pprof->kind = *kind;
    pprof->by_count = by_count || kind->by_count;
    pprof->traits = sw_event_traits(kind->event);
    pprof->own = columns_of(kind->event, kind->info.name);
    pprof->allocated = columns_of(SW_EVENT_ALLOC, NULL);
    return pprof;
}

static void clear(struct columns *columns)
{
    sw_profile_free(&columns->profile);
    columns->profile = (struct sw_profile){0};
}

void sw_pprof_free(struct sw_pprof *pprof)
{
    sw_pprof_tables_free(&pprof->tables);
    clear(&pprof->own);
    clear(&pprof->allocated);
    free(pprof);
}

static void add_to(struct columns *columns, const struct sw_kept_sample *sample)
{
    struct sw_weighted stack = {.trace = sample->trace, .value = sample->weight, .count = sample->count};
    sw_profile_put(&columns->profile, stack, &(struct sw_thread_id){"", sample->tid});
}

void sw_pprof_take(void *context, const struct sw_kept_sample *sample)
{
    add_to(&((struct sw_pprof *)context)->own, sample);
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
static void add_values(sw_proto *values, struct columns *columns, const struct sw_thread_part *part)
{
    double written = columns->written_count;
    if (columns->count)
        sw_proto_element(values, as_int64(written + part->count) - as_int64(written));
    sw_proto_element(values, as_int64(part->value));
    columns->written_count += part->count;
}

static void add_sample(struct sw_pprof *pprof, const struct sw_recording *recording,
                       const struct sw_thread_part *part, bool is_allocated)
{
    static const struct sw_thread_part nothing;
    const struct sw_profile *profile = is_allocated ? &pprof->allocated.profile : &pprof->own.profile;
    uint32_t tid = profile->thread_ids.items[part->thread].tid;
    sw_proto sample = {0};
    sw_proto locations =
        sw_pprof_locations(&pprof->tables, recording, profile->stacks.items[part->stack].trace);
    sw_proto_nest(&sample, SAMPLE_LOCATIONS, &locations);

    sw_proto values = {0};
    if (pprof->shows_allocated)
        add_values(&values, &pprof->allocated, is_allocated ? part : &nothing);
    add_values(&values, &pprof->own, is_allocated ? &nothing : part);
    sw_proto_nest(&sample, SAMPLE_VALUES, &values);
    pprof->total += part->value;

    const struct sw_recorded_thread *thread = tid ? sw_recording_thread(recording, tid) : NULL;
    add_label(pprof, &sample, "host", recording->process.host);
    add_label(pprof, &sample, "program", recording->process.program);
    add_id_label(pprof, &sample, "pid", recording->process.head.pid);
    add_id_label(pprof, &sample, "tid", tid);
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
    if (!pprof->own.profile.parts.count && !pprof->allocated.profile.parts.count)
        return;
    cover(pprof, sw_recording_realtime(recording, from_ns), sw_recording_realtime(recording, to_ns));
    const struct sw_heap_head *heap = recording->heap.head;
    pprof->heap_is_sampled |= !heap || heap->sample_bytes;
    if (heap && heap->sample_bytes > pprof->heap_gap)
        pprof->heap_gap = heap->sample_bytes;
    sw_pprof_mapping(&pprof->tables, recording, recording->process.executable); /* the first is the program */
    SW_EACH(part, &pprof->own.profile.parts)
        add_sample(pprof, recording, part, false);
    SW_EACH(part, &pprof->allocated.profile.parts)
        add_sample(pprof, recording, part, true);
    clear(&pprof->own);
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

static const char *unit_of(const struct columns *columns)
{
    return columns->unit == SW_UNIT_NS ? "nanoseconds" : columns->unit == SW_UNIT_BYTES ? "bytes" : "count";
}

static void add_sample_types(struct sw_pprof_tables *tables, const struct columns *types)
{
    if (types->count)
        add_type(tables, SW_PPROF_SAMPLE_TYPE, types->count, "count");
    add_type(tables, SW_PPROF_SAMPLE_TYPE, types->total, unit_of(types));
}

static void add_period(struct sw_pprof *pprof)
{
    const struct columns *types = &pprof->own;
    struct sw_pprof_tables *tables = &pprof->tables;
    uint64_t period = 1;
    if (pprof->traits->sampling == SW_SAMPLED_BY_TIME) {
        add_type(tables, SW_PPROF_PERIOD_TYPE, types->total, unit_of(types));
        period = pprof->own.written_count > 0 ? as_int64(pprof->total / pprof->own.written_count) : 0;
    } else if (pprof->traits->sampling == SW_SAMPLED_BY_BYTES) {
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
    const struct columns *types = &pprof->own;
    struct sw_pprof_tables *tables = &pprof->tables;
    const struct columns *first = pprof->shows_allocated ? &pprof->allocated : types;
    add_sample_types(tables, first);
    if (first != types)
        add_sample_types(tables, types);
    const char *shown = pprof->by_count && first->count ? first->count : first->total;
    sw_proto_number(&tables->profile, SW_PPROF_DEFAULT_SAMPLE_TYPE, sw_pprof_string(tables, shown));
    add_period(pprof);
    sw_proto_number(&tables->profile, SW_PPROF_TIME_NANOS, pprof->began_ns);
    sw_proto_number(&tables->profile, SW_PPROF_DURATION_NANOS, pprof->duration_ns);
    sw_pprof_remark(pprof, sw_format("selfwatch %s: %s", pprof->kind.info.name, pprof->kind.info.help));
    if (pprof->traits->estimate && (pprof->traits->sampling != SW_SAMPLED_BY_BYTES || pprof->heap_is_sampled))
        sw_pprof_remark(pprof, sw_copy_text(pprof->traits->estimate));
}

static void write_gzipped(FILE *out, const sw_proto *bytes)
{
    z_stream stream = {.next_in = bytes->items};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        sw_out_of_memory();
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
}

void sw_pprof_write(struct sw_pprof *pprof, FILE *out)
{
    describe(pprof);
    write_gzipped(out, &pprof->tables.profile);
}
