#include "analyzers/formats/export/perf_script.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/text.h"

#define FINEST_PERIOD_NS 1e6
#define MIN_SAMPLES 10
/* FlameScope reads the whole text again for each selection. */
#define MAX_SAMPLES 250000

struct row {
    const struct sw_trace *trace;
    const char *heading; /* "worker  12/13" */
    uint64_t time_ns, span_ns;
    double value;
    size_t order;
};
typedef SW_ARRAY(struct row) row_list;

struct sw_perf_script {
    struct sw_profile_kind kind;
    enum sw_unit unit;
    row_list rows;
    struct sw_interner texts;

    const struct sw_recording *recording;
    struct sw_map heading_by_tid;
    uint64_t origin_ns; /* the wall clock at time 0, moved on by what is skipped */
    uint64_t ended_ns;  /* the latest end so far, by the wall clock */
    uint64_t skipped_ns;
};

struct sw_perf_script *sw_perf_script_new(const struct sw_profile_kind *kind, enum sw_unit unit)
{
    struct sw_perf_script *script = sw_alloc(1, sizeof *script);
    script->kind = *kind;
    script->unit = unit;
    return script;
}

void sw_perf_script_free(struct sw_perf_script *script)
{
    free(script->rows.items);
    sw_interner_free(&script->texts);
    sw_map_free(&script->heading_by_tid);
    free(script);
}

/* A heat map has a column for every second, so runs that are days apart would be lost in it. */
void sw_perf_script_begin_recording(struct sw_perf_script *script, const struct sw_recording *recording)
{
    uint64_t began_ns = recording->process.head.realtime_ns;
    uint64_t ended_ns = sw_recording_realtime(recording, recording->last_ns);
    if (!script->recording) {
        script->origin_ns = began_ns;
    } else if (began_ns > script->ended_ns + 2ULL * SW_SECOND_NS) {
        uint64_t skipped_ns = ((began_ns - script->ended_ns) / SW_SECOND_NS - 1) * SW_SECOND_NS;
        script->origin_ns += skipped_ns;
        script->skipped_ns += skipped_ns;
    }
    if (ended_ns > script->ended_ns)
        script->ended_ns = ended_ns;
    script->recording = recording;
    sw_map_free(&script->heading_by_tid);
    script->heading_by_tid = (struct sw_map){0};
}

uint64_t sw_perf_script_skipped_ns(const struct sw_perf_script *script)
{
    return script->skipped_ns;
}

/* Safe text in which none of `separators` is left to mislead a parser. Free it. */
static char *as_word(const char *untrusted, const char *separators)
{
    char *word = sw_text_safe(untrusted && *untrusted ? untrusted : "[unknown]", SW_TEXT_PLAIN);
    for (char *at = word; (at = strpbrk(at, separators));)
        *at = '_';
    return word;
}

static const char *thread_heading(struct sw_perf_script *script, uint32_t tid)
{
    uint64_t *known = sw_map_at(&script->heading_by_tid, tid);
    if (!*known) {
        const struct sw_process *process = &script->recording->process;
        const struct sw_recorded_thread *thread = sw_recording_thread(script->recording, tid);
        SW_AUTO_FREE char *name = as_word(thread && *thread->name ? thread->name : process->program, " ");
        if (*name == '#') /* the line would be a comment */
            *name = '_';
        SW_AUTO_FREE char *heading = sw_format("%s  %u/%u", name, process->head.pid, tid);
        *known = sw_intern(&script->texts, heading, strlen(heading)) + 1;
    }
    return script->texts.keys.items[*known - 1].bytes;
}

/* How long before its own time a sample began to build up. */
static double span_of(const struct sw_perf_script *script, const struct sw_kept_sample *sample)
{
    double duration_ns = script->kind.info.unit == SW_UNIT_NS ? sample->weight : 0;
    bool is_summed = sw_event_traits(script->kind.event)->is_summed;
    return fmax(duration_ns, is_summed ? (double)script->recording->process.head.interval_ns : 0);
}

void sw_perf_script_take(void *context, const struct sw_kept_sample *sample)
{
    struct sw_perf_script *script = context;
    const struct sw_process *process = &script->recording->process;
    uint64_t age_ns = sample->time_ns > process->started_ns ? sample->time_ns - process->started_ns : 0;
    double span_ns = span_of(script, sample);
    struct row row = {.trace = sample->trace,
                      .heading = thread_heading(script, sample->tid),
                      .time_ns = process->head.realtime_ns + age_ns - script->origin_ns,
                      .span_ns = span_ns < (double)age_ns ? (uint64_t)span_ns : age_ns,
                      .value = sample->value,
                      .order = script->rows.count};
    *SW_PUSH(&script->rows) = row;
}

static double choose_period(const struct sw_perf_script *script)
{
    double total = 0;
    double lightest = INFINITY;
    SW_EACH(row, &script->rows) {
        total += row->value;
        lightest = fmin(lightest, row->value);
    }
    double period = script->unit == SW_UNIT_NS ? FINEST_PERIOD_NS : fmax(1, floor(lightest));
    while (script->unit == SW_UNIT_NS && period > 1 && total < period * MIN_SAMPLES)
        period /= 10;
    while (total > period * MAX_SAMPLES)
        period *= 2;
    return period;
}

static int earliest_first(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    return a->time_ns != b->time_ns ? SW_COMPARE(a->time_ns, b->time_ns) : SW_COMPARE(a->order, b->order);
}

/* What a row leaves over goes to the next, so the total is kept and light stacks get their share. */
static row_list resample(const row_list *rows, double period)
{
    row_list samples = {0};
    double carried = period / 2;
    SW_EACH(row, rows) {
        size_t count = (size_t)((carried + row->value) / period);
        carried = fmax(0, carried + row->value - (double)count * period);
        for (size_t i = 0; i < count; i++) {
            struct row sample = *row;
            sample.time_ns -= row->span_ns / count * i;
            *SW_PUSH(&samples) = sample;
        }
    }
    SW_SORT(&samples, earliest_first);
    return samples;
}

/* The offset is always there, so that a reader that strips it leaves "app+0x1a20" whole. */
static void write_frame(FILE *out, const struct sw_frame *frame)
{
    const struct sw_location *at = frame->at;
    SW_AUTO_FREE char *name = as_word(at->function, "");
    /* FlameScope takes any line with " 12.5: " in it for the start of a sample. */
    for (char *colon = name; (colon = strstr(colon + 1, ": "));)
        if (isdigit((unsigned char)colon[-1]) || colon[-1] == '.')
            colon[1] = '_';
    const char *of_kind = sw_frame_kinds[frame->function->kind].perf_module;
    SW_AUTO_FREE char *module = as_word(of_kind ? of_kind : at->module_path, " ()");
    uint64_t offset = at->address > at->function_start ? at->address - at->function_start : 0;
    fprintf(out, "\t%16" PRIx64 " %s+0x%" PRIx64 " (%s)\n", at->address, name, offset, module);
}

static const char *stack_text(struct sw_perf_script *script, struct sw_map *written,
                              const struct sw_trace *trace)
{
    uint64_t *known = sw_map_at(written, trace->index);
    if (!*known) {
        struct sw_buffer buffer;
        FILE *out = sw_buffer_open(&buffer);
        for (size_t depth = 0; depth < trace->depth; depth++)
            write_frame(out, &trace->frames[depth]);
        SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
        *known = sw_intern(&script->texts, text, buffer.size) + 1;
    }
    return script->texts.keys.items[*known - 1].bytes;
}

void sw_perf_script_write(struct sw_perf_script *script, FILE *out)
{
    const char *perf_name = sw_event_traits(script->kind.event)->perf_name;
    bool by_weight = script->unit == script->kind.info.unit;
    SW_AUTO_FREE char *event = as_word(perf_name && by_weight ? perf_name : script->kind.info.name, " ");
    double period = choose_period(script);
    row_list samples = resample(&script->rows, period);
    struct sw_map written = {0};
    for (size_t i = 0; i < samples.count && !ferror(out); i++) {
        const struct row *sample = &samples.items[i];
        fprintf(out, "%s %5" PRIu64 ".%06" PRIu64 ": %10.0f %s:\n%s\n", sample->heading,
                sample->time_ns / SW_SECOND_NS, sample->time_ns % SW_SECOND_NS / 1000, period, event,
                stack_text(script, &written, sample->trace));
    }
    sw_map_free(&written);
    free(samples.items);
}
