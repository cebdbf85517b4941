/* Reads the sides of a comparison from texts and recordings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"
#include "analyzers/blame/heap_series.h"
#include "analyzers/formats/comparison.h"
#include "analyzers/formats/import/import.h"

static void keep_first_fault(void *context, size_t line, const char *cause, const char *text)
{
    (void)text;
    char **first = context;
    if (!*first)
        *first = sw_format("line %zu: %s", line, cause);
}

static bool read_text(struct sw_import *import, struct sw_line_reader *lines, struct sw_error *error)
{
    if (!sw_import_recognise(import, lines))
        return sw_fail(error, "%s", import->refusal.text);
    if (import->format == &sw_folded_diff_text)
        return sw_fail(error,
                       "its lines have two counts, so it is already a difference; selfwatch flame draws it");
    bool is_heap = import->format == &sw_heap_text;
    if (!is_heap && import->format != &sw_folded_text)
        return sw_fail(error, "it is the text of %s; fold it first with selfwatch flame --format folded",
                       import->format->description);
    SW_AUTO_FREE char *first_fault = NULL;
    import->on_fault = keep_first_fault;
    import->context = (void *)&first_fault;
    import->format->read(import, lines);
    import->context = NULL;
    if (import->refusal.size || first_fault)
        return sw_fail(error, "%s", import->refusal.size ? import->refusal.text : first_fault);
    if (is_heap)
        return !import->remark || sw_fail(error, "%s", import->remark);
    return import->events.count || sw_fail(error, "it holds no stacks");
}

bool sw_side_read_text(struct sw_side *side, const char *text, size_t size, struct sw_error *error)
{
    if (!size)
        return sw_fail(error, "it holds no stacks");
    FILE *in = fmemopen((void *)text, size, "r");
    if (!in)
        sw_out_of_memory();
    struct sw_import import = {.tracer = side->tracer};
    struct sw_line_reader lines;
    sw_line_reader_open(&lines, in);
    bool good = read_text(&import, &lines, error);
    if (import.events.count) {
        side->profile = import.events.items[0].profile;
        import.events.items[0].profile = (struct sw_profile){0};
    }
    side->is_heap = import.format == &sw_heap_text;
    side->sample_bytes = import.sample_bytes;
    side->builds = import.builds;
    import.builds = (struct sw_interner){0};
    sw_import_free(&import);
    sw_line_reader_close(&lines);
    fclose(in);
    return good;
}

void sw_side_add_builds(struct sw_side *side, const struct sw_recording *recording)
{
    SW_EACH(module, &recording->modules) {
        SW_AUTO_FREE char *build = sw_heap_build_text(module);
        SW_AUTO_FREE char *safe = sw_text_safe(build, SW_TEXT_PLAIN);
        if (build)
            sw_intern_text(&side->builds, side->is_heap ? safe : build);
    }
}

/* Names are spelled, and figures rounded, as in a .heap file, so that a recording matches its own snapshot.
 */
static void add_site(struct sw_side *side, const struct sw_heap_site *site)
{
    sw_frame_list frames = {0};
    for (size_t depth = 0; depth < site->trace->depth; depth++) {
        const struct sw_frame *frame = &site->trace->frames[depth];
        SW_AUTO_FREE char *name = sw_text_safe(frame->at->function, SW_TEXT_PLAIN);
        SW_AUTO_FREE char *module = sw_text_safe(frame->at->module, SW_TEXT_PLAIN);
        *SW_PUSH(&frames) = sw_frame_named(side->tracer, name, module, frame->function->kind);
    }
    double error = nearbyint(2 * sqrt(site->levels[0].variance));
    struct sw_weighted stack = {.trace = sw_trace_of_frames(side->tracer, &frames),
                                .value = nearbyint(site->levels[0].bytes),
                                .count = site->levels[0].blocks,
                                .variance = error * error,
                                .source =
                                    site->source == SW_FROM_MALLOC ? NULL : sw_source_word(site->source)};
    sw_profile_put(&side->profile, stack, NULL);
    free(frames.items);
}

void sw_side_read_snapshot(struct sw_side *side, const struct sw_recording *recording)
{
    const struct sw_heap_head *head = recording->heap.head;
    side->is_heap = true;
    side->sample_bytes = (double)head->sample_bytes;
    sw_side_add_builds(side, recording);
    struct sw_tracer tracer = {.symbols = sw_symbols_new(NULL, 0)};
    struct sw_heap_series series;
    sw_heap_series_read_last(&series, &tracer, recording);
    SW_EACH(site, &series.sites)
        if (site->levels[0].bytes > 0)
            add_site(side, site);
    sw_heap_series_free(&series);
    sw_symbols_free(tracer.symbols);
    sw_tracer_free(&tracer);
}

void sw_side_free(struct sw_side *side)
{
    sw_profile_free(&side->profile);
    sw_interner_free(&side->builds);
}
