/* snapshot-N.heap and heap.diff; docs/reports.md gives their format. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzers/base/text.h"
#include "analyzers/blame/heap_series.h"

static void write_frames(FILE *out, const struct sw_trace *trace)
{
    for (size_t depth = 0; depth < trace->depth; depth++) {
        const struct sw_location *at = trace->frames[depth].at;
        fputc('\t', out);
        sw_text_write(out, at->function, SW_TEXT_PLAIN);
        fputc('\t', out);
        sw_text_write(out, at->module, SW_TEXT_PLAIN);
        if (at->file) {
            fputc('\t', out);
            sw_text_write(out, at->file, SW_TEXT_PLAIN);
            fprintf(out, ":%u", at->line);
        }
        fputc('\n', out);
    }
}

static void write_subject(FILE *out, const char *format, const struct sw_heap_series *series,
                          uint64_t time_ns)
{
    const struct sw_process *process = &series->recording->process;
    sw_text_line(out, "selfwatch %s %d", format, SW_HEAP_FORMAT);
    sw_text_line(out, "program: %s", process->program);
    sw_text_line(out, "pid: %u", process->head.pid);
    sw_text_line(out, "time: %s", sw_format_time(sw_recording_realtime(series->recording, time_ns)).text);
}

static void write_blocks(FILE *out, const struct sw_heap_site *site, size_t snapshot)
{
    const struct sw_heap_blocks *blocks = &site->blocks[snapshot];
    fprintf(out, " usual_size=%" PRIu64 " median_age=%.3f oldest_age=%.3f source=%s", blocks->usual_size,
            (double)blocks->median_age_ns / 1e9, (double)blocks->oldest_age_ns / 1e9,
            sw_source_word(site->source));
}

struct holding {
    const struct sw_heap_site *site;
    double bytes;
};

static int largest_first(const void *left, const void *right)
{
    const struct holding *a = left;
    const struct holding *b = right;
    return a->bytes != b->bytes ? SW_COMPARE(b->bytes, a->bytes) : SW_COMPARE(a->site, b->site);
}

char *sw_heap_build_text(const struct sw_module *module)
{
    char id[2 * sizeof module->head.build_id + 1] = "";
    for (size_t i = 0; i < module->head.build_id_size; i++)
        snprintf(id + 2 * i, sizeof id - 2 * i, "%02x", module->head.build_id[i]);
    return *id ? sw_format("%s %s", id, module->name) : NULL;
}

static void write_builds(FILE *out, const struct sw_recording *recording)
{
    SW_EACH(module, &recording->modules) {
        SW_AUTO_FREE char *build = sw_heap_build_text(module);
        if (build)
            sw_text_line(out, "build: %s", build);
    }
}

void sw_heap_snapshot_write(FILE *out, const struct sw_heap_series *series, size_t snapshot)
{
    const struct sw_heap_head *head = series->snapshots[snapshot]->head;
    SW_ARRAY(struct holding) holdings = {0};
    double live = 0;
    SW_EACH(site, &series->sites) {
        live += site->levels[snapshot].bytes;
        if (site->levels[snapshot].bytes > 0)
            *SW_PUSH(&holdings) = (struct holding){site, site->levels[snapshot].bytes};
    }
    SW_SORT(&holdings, largest_first);

    write_subject(out, "heap", series, series->snapshots[snapshot]->time_ns);
    fprintf(out, "sample_bytes: %" PRIu64 "\nresident_bytes: %" PRIu64 "\nlive_bytes: %.0f\n",
            head->sample_bytes, head->resident_bytes, live);
    write_builds(out, series->recording);
    if (!series->exact)
        sw_text_line(out,
                     "# Sizes and counts are estimates from a sample; about 95%% lie within their error.");
    SW_EACH(holding, &holdings) {
        const struct sw_heap_level *level = &holding->site->levels[snapshot];
        fprintf(out, "\nsite bytes=%.0f blocks=%.0f error=%.0f", level->bytes, level->blocks,
                2 * sqrt(level->variance));
        write_blocks(out, holding->site, snapshot);
        fprintf(out, "  # %s from %s\n", sw_format_size(level->bytes).text,
                sw_source_phrase(holding->site->source));
        write_frames(out, holding->site->trace);
    }
    free(holdings.items);
}

static void write_change(FILE *out, const struct sw_heap_series *series, const struct sw_heap_site *site)
{
    static const char *const trends[] = {
        [SW_TREND_LEVEL] = "within the error",         [SW_TREND_SHRANK] = "shrank",
        [SW_TREND_ERRATIC] = "came and went",          [SW_TREND_STEPPED] = "grew in steps, with a pause",
        [SW_TREND_GROWING] = "grew in every interval",
    };
    const struct sw_heap_gain *gain = &site->gain;
    const char *sign = gain->bytes > 0 ? "+" : "";
    fprintf(out, "\n%s%s (error %s), %s%s blocks from %s, %s: %s%s\n", sign, sw_format_size(gain->bytes).text,
            sw_format_size(gain->error).text, gain->blocks > 0 ? "+" : "", sw_format_count(gain->blocks).text,
            sw_source_phrase(site->source),
            sw_format_rate(sw_heap_series_rate(series, gain->bytes), SW_UNIT_BYTES).text,
            gain->bytes == 0 ? "unchanged" : trends[gain->trend],
            site->trace->suppressed ? "; suppressed"
            : site->growing         ? "; part of the leak"
                                    : "");
    fprintf(out,
            "site gained_bytes=%.0f gained_blocks=%.0f bytes_per_second=%.0f error=%.0f every_interval=%s",
            gain->bytes, gain->blocks, sw_heap_series_rate(series, gain->bytes), gain->error,
            gain->every_interval ? "yes" : "no");
    for (size_t snapshot = 0; snapshot < series->count; snapshot++)
        fprintf(out, "%s%.0f", snapshot ? "," : " held=", site->levels[snapshot].bytes);
    write_blocks(out, site, series->count - 1);
    fputc('\n', out);
    write_frames(out, site->trace);
}

static void write_diff(FILE *out, const struct sw_heap_series *series)
{
    struct sw_heap_gain all = sw_heap_series_gain(series, NULL);
    write_subject(out, "heap diff", series, series->snapshots[series->count - 1]->time_ns);
    fprintf(out, "snapshots: %zu\nseconds: %.3f\ngained_bytes: %.0f\nerror: %.0f\n", series->count,
            series->ns / 1e9, all.bytes, all.error);
    if (!series->exact)
        sw_text_line(out, "# Gains are estimates from a sample; about 95%% lie within their error.");
    SW_EACH(site, &series->sites)
        if (site->growing)
            write_change(out, series, site);
    SW_EACH(site, &series->sites)
        if (!site->growing)
            write_change(out, series, site);
}

void sw_heap_write_last(FILE *out, struct sw_tracer *tracer, const struct sw_recording *recording)
{
    struct sw_heap_series series;
    sw_heap_series_read_last(&series, tracer, recording);
    sw_heap_snapshot_write(out, &series, 0);
    sw_heap_series_free(&series);
}

void sw_heap_series_write(const struct sw_heap_series *series, struct sw_bundle *files)
{
    for (size_t snapshot = 0; snapshot < series->count; snapshot++) {
        SW_AUTO_FREE char *name = sw_format("snapshot-%zu.heap", snapshot + 1);
        sw_heap_snapshot_write(sw_bundle_add(files, name), series, snapshot);
    }
    if (series->count)
        write_diff(sw_bundle_add(files, "heap.diff"), series);
}
