#include "analyzers/formats/import/collection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"
#include "analyzers/profile/filter.h"

enum { CHECKED = 1, INCLUDED = 2, EXCLUDED = 4 };

/* Whether --include and --exclude keep the stack. `matches` remembers each function's flags, by index. */
static bool is_kept(const struct sw_view *view, const struct sw_trace *trace, uint8_t *matches)
{
    if (!*view->include && !*view->exclude)
        return true;
    unsigned all = *view->include ? 0 : INCLUDED;
    for (size_t depth = 0; depth < trace->depth; depth++) {
        uint8_t *known = &matches[trace->frames[depth].function->index];
        struct sw_trace alone = {.frames = &trace->frames[depth], .depth = 1};
        if (!*known)
            *known = CHECKED | (sw_trace_matches(&alone, view->include) ? INCLUDED : 0) |
                     (sw_trace_matches(&alone, view->exclude) ? EXCLUDED : 0);
        all |= *known;
    }
    return (all & (INCLUDED | EXCLUDED)) == INCLUDED;
}

static const struct sw_thread_id *thread_of(const struct sw_profile *profile,
                                            const struct sw_thread_part *part)
{
    return part->thread == SW_NO_THREAD ? NULL : &profile->thread_ids.items[part->thread];
}

void sw_collection_add_text(struct sw_collection *collection, const struct sw_profile *profile,
                            struct sw_selection selection)
{
    const struct sw_view *view = collection->view;
    SW_AUTO_FREE uint8_t *matches = sw_alloc(collection->tracer.functions.count, 1);
    collection->has_threads |= selection.has_threads;
    sw_part_list parts = sw_profile_by_thread(profile);
    SW_EACH(part, &parts) {
        const struct sw_thread_id *thread = selection.has_threads ? thread_of(profile, part) : NULL;
        struct sw_weighted stack = {.trace = profile->stacks.items[part->stack].trace,
                                    .value =
                                        selection.by_count ? part->count : part->value * selection.scale};
        if (!(stack.value > 0))
            continue;
        if ((thread && *view->threads && !sw_thread_is_listed(view->threads, thread->name, thread->tid)) ||
            !is_kept(view, stack.trace, matches)) {
            collection->filtered++;
            continue;
        }
        if (thread && view->by_thread)
            stack.trace = sw_trace_under_thread(&collection->tracer, stack.trace, *thread);
        sw_profile_put(selection.is_before ? &collection->before : &collection->profile, stack, thread);
    }
    free(parts.items);
}

void sw_collection_add_recorded(struct sw_collection *collection, const struct sw_profile *profile)
{
    sw_frame_list frames = {0};
    sw_part_list parts = sw_profile_by_thread(profile);
    SW_EACH(part, &parts) {
        const struct sw_trace *trace = profile->stacks.items[part->stack].trace;
        for (size_t depth = 0; depth < trace->depth; depth++) {
            const struct sw_function *function = trace->frames[depth].function;
            *SW_PUSH(&frames) = sw_frame_named(&collection->tracer, function->name, NULL, function->kind);
        }
        struct sw_weighted stack = {.trace = sw_trace_of_frames(&collection->tracer, &frames),
                                    .value = part->value};
        sw_profile_put(&collection->profile, stack, thread_of(profile, part));
    }
    collection->has_threads |= profile->has_threads;
    free(parts.items);
    free(frames.items);
}

bool sw_collection_is_empty(const struct sw_collection *collection)
{
    return !collection->profile.stacks.count && !collection->before.stacks.count;
}

void sw_collection_free(struct sw_collection *collection)
{
    sw_profile_free(&collection->profile);
    sw_profile_free(&collection->before);
    sw_tracer_free(&collection->tracer);
}

struct folded_line {
    const struct sw_trace *trace;
    double value, before;
};

struct spelling {
    char **names; /* safe, by the function's index */
    bool inverted;
};

static const char *name_at(const struct spelling *spelling, const struct sw_trace *trace, size_t place)
{
    return spelling
        ->names[trace->frames[spelling->inverted ? place : trace->depth - 1 - place].function->index];
}

/* The order of the lines' bytes, found without joining the names, which would hold the whole output. */
static int alphabetically(const void *left, const void *right, void *spelling)
{
    const struct sw_trace *a = ((const struct folded_line *)left)->trace;
    const struct sw_trace *b = ((const struct folded_line *)right)->trace;
    for (size_t i = 0; i < a->depth && i < b->depth; i++) {
        const char *in_a = name_at(spelling, a, i), *in_b = name_at(spelling, b, i);
        if (in_a == in_b)
            continue;
        for (; *in_a && *in_a == *in_b; in_a++)
            in_b++;
        if (*in_a != *in_b) /* a name that has ended goes on with the separator, unless it is the last */
            return (*in_a || i + 1 == a->depth ? (unsigned char)*in_a : ';') -
                   (*in_b || i + 1 == b->depth ? (unsigned char)*in_b : ';');
    }
    return SW_COMPARE(a->depth, b->depth);
}

static void write_count(FILE *out, double count)
{
    fprintf(out, count == floor(count) ? " %.0f" : " %.15g", count);
}

void sw_collection_write_folded(FILE *out, const struct sw_collection *collection, bool inverted,
                                bool differential)
{
    const struct sw_tracer *tracer = &collection->tracer;
    char **names = (char **)sw_alloc(tracer->functions.count, sizeof *names);
    for (size_t i = 0; i < tracer->functions.count; i++)
        names[i] = sw_text_safe(tracer->functions.items[i]->name, SW_TEXT_FOLDED);
    size_t count = 0;
    struct folded_line *lines =
        sw_alloc(collection->profile.stacks.count + collection->before.stacks.count, sizeof *lines);
    SW_EACH(stack, &collection->profile.stacks)
        lines[count++] = (struct folded_line){stack->trace, stack->value, 0};
    SW_EACH(stack, &collection->before.stacks)
        lines[count++] = (struct folded_line){stack->trace, 0, stack->value};
    struct spelling spelling = {names, inverted};
    qsort_r(lines, count, sizeof *lines, alphabetically, &spelling);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count &&
            alphabetically(&lines[i], &lines[i + 1], &spelling) == 0) { /* another side, kind or module */
            lines[i + 1].value += lines[i].value;
            lines[i + 1].before += lines[i].before;
        } else {
            for (size_t place = 0; place < lines[i].trace->depth; place++) {
                if (place)
                    fputc_unlocked(';', out);
                fputs_unlocked(name_at(&spelling, lines[i].trace, place), out);
            }
            if (differential)
                write_count(out, lines[i].before);
            write_count(out, lines[i].value);
            fputc('\n', out);
        }
    }
    for (size_t i = 0; i < tracer->functions.count; i++)
        free(names[i]);
    free((void *)names);
    free(lines);
}
