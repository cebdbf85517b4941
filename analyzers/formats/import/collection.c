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
    char *stack;
    double value, before;
};

static int alphabetically(const void *left, const void *right)
{
    return strcmp(((const struct folded_line *)left)->stack, ((const struct folded_line *)right)->stack);
}

static char *join_names(char *const *names, const struct sw_trace *trace, bool inverted)
{
    size_t size = 0;
    for (size_t depth = 0; depth < trace->depth; depth++)
        size += strlen(names[trace->frames[depth].function->index]) + 1;
    char *text = sw_alloc(size + 1, 1);
    char *end = text;
    for (size_t i = 0; i < trace->depth; i++) {
        const struct sw_frame *frame = &trace->frames[inverted ? i : trace->depth - 1 - i];
        end = stpcpy(stpcpy(end, i ? ";" : ""), names[frame->function->index]);
    }
    return text;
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
        lines[count++] = (struct folded_line){join_names(names, stack->trace, inverted), stack->value, 0};
    SW_EACH(stack, &collection->before.stacks)
        lines[count++] = (struct folded_line){join_names(names, stack->trace, inverted), 0, stack->value};
    sw_sort(lines, count, sizeof *lines, alphabetically);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count &&
            alphabetically(&lines[i], &lines[i + 1]) == 0) { /* another side, kind or module */
            lines[i + 1].value += lines[i].value;
            lines[i + 1].before += lines[i].before;
        } else {
            fputs(lines[i].stack, out);
            if (differential)
                write_count(out, lines[i].before);
            write_count(out, lines[i].value);
            fputc('\n', out);
        }
        free(lines[i].stack);
    }
    for (size_t i = 0; i < tracer->functions.count; i++)
        free(names[i]);
    free((void *)names);
    free(lines);
}
