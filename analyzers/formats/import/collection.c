#include "analyzers/formats/import/collection.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"
#include "analyzers/diagnose/suppression.h"
#include "analyzers/profile/filter.h"

/* What a frame or a thread of one input becomes in the collection. */
struct mapped_frame {
    uint32_t index;
    bool is_included, is_excluded;
};
struct mapped_thread {
    uint32_t index;
    uint32_t frame; /* if the view makes threads frames */
    bool is_wanted;
};

static bool matches(const char *patterns, const struct sw_named_frame *named)
{
    struct sw_location at = {.function = named->name, .module = *named->module ? named->module : NULL};
    struct sw_frame frame = {.at = &at};
    return *patterns && sw_patterns_match(patterns, &(struct sw_trace){.frames = &frame, .depth = 1});
}

static struct mapped_frame *map_frames(struct sw_collection *collection, const struct sw_stack_set *set)
{
    const struct sw_view *view = collection->view;
    struct mapped_frame *mapped = sw_alloc(set->frames.count, sizeof *mapped);
    for (size_t i = 0; i < set->frames.count; i++) {
        const struct sw_named_frame *frame = &set->frames.items[i];
        mapped[i] = (struct mapped_frame){
            .index = sw_set_frame(&collection->set, (struct sw_named_frame){frame->name, "", frame->origin}),
            .is_included = !*view->include || matches(view->include, frame),
            .is_excluded = matches(view->exclude, frame)};
    }
    return mapped;
}

bool sw_set_has_threads(const struct sw_stack_set *set)
{
    SW_EACH(thread, &set->threads)
        if (*thread->name || thread->tid)
            return true;
    return false;
}

/* Labels are spelled as for recordings, so that the same thread merges. */
static struct mapped_thread map_thread(struct sw_collection *collection, struct sw_stack_owner thread)
{
    const char *name = thread.name;
    char *label = thread.tid ? sw_format("%s (%u)", *name ? name : "thread", thread.tid) : sw_copy_text(name);
    char *frame = thread.tid ? sw_format("[%s%stid=%u]", name, *name ? " " : "", thread.tid)
                             : sw_format("[%s]", *name ? name : "other threads");
    const char *wanted = collection->view->threads;
    struct mapped_thread mapped = {.index =
                                       sw_set_thread(&collection->set, (struct sw_stack_owner){label, 0}),
                                   .frame = sw_set_placeholder(&collection->set, frame),
                                   .is_wanted = !*wanted || sw_thread_is_listed(wanted, name, thread.tid)};
    free(label);
    free(frame);
    return mapped;
}

/* Appends the stack's frames. Returns whether --include and --exclude keep it. */
static bool map_stack(const struct sw_set_stack *stack, const struct mapped_frame *mapped,
                      sw_frame_list *frames)
{
    bool is_included = false;
    for (size_t depth = 0; depth < stack->depth; depth++) {
        const struct mapped_frame *frame = &mapped[stack->frames[depth]];
        if (frame->is_excluded)
            return false;
        is_included |= frame->is_included;
        *SW_PUSH(frames) = frame->index;
    }
    return is_included;
}

void sw_collection_add_set(struct sw_collection *collection, const struct sw_stack_set *set,
                           struct sw_selection selection)
{
    bool has_threads = sw_set_has_threads(set);
    struct mapped_frame *mapped = map_frames(collection, set);
    struct mapped_thread *threads = sw_alloc(set->threads.count, sizeof *threads);
    for (size_t i = 0; i < set->threads.count; i++)
        threads[i] = map_thread(collection, set->threads.items[i]);
    sw_frame_list frames = {0};
    SW_EACH(stack, &set->stacks) {
        const struct mapped_thread *thread = &threads[stack->thread];
        struct sw_stack_values sum = {.value = selection.by_count ? stack->sum.count
                                                                  : stack->sum.value * selection.scale,
                                      .before = stack->sum.before * selection.scale};
        if (stack->series != selection.series || !(sum.value > 0 || sum.before > 0))
            continue;
        frames.count = 0;
        if (has_threads && collection->view->by_thread)
            *SW_PUSH(&frames) = thread->frame;
        if ((has_threads && !thread->is_wanted) || !map_stack(stack, mapped, &frames))
            collection->filtered++;
        else
            sw_set_add(&collection->set, &(struct sw_set_stack){.frames = frames.items,
                                                                .depth = frames.count,
                                                                .thread = thread->index,
                                                                .sum = sum});
    }
    free(frames.items);
    free(threads);
    free(mapped);
}

void sw_collection_add_trace(struct sw_collection *collection, const struct sw_trace *trace,
                             const char *thread, double value)
{
    struct sw_stack_set *set = &collection->set;
    sw_frame_list frames = {0};
    for (size_t depth = 0; depth < trace->depth; depth++) {
        const struct sw_function *function = trace->frames[depth].function;
        *SW_PUSH(&frames) = sw_set_frame(set, (struct sw_named_frame){function->name, "", function->origin});
    }
    uint32_t owner = sw_set_thread(set, (struct sw_stack_owner){thread ? thread : "", 0});
    sw_set_add_backtrace(set, &frames, (struct sw_set_stack){.thread = owner, .sum.value = value});
    free(frames.items);
}

bool sw_collection_write_svg(FILE *out, const struct sw_collection *collection, struct sw_flame flame)
{
    const struct sw_stack_set *set = &collection->set;
    size_t frame_count = 0;
    SW_EACH(stack, &set->stacks)
        frame_count += stack->depth;
    struct sw_flame_frame *frames = sw_alloc(frame_count, sizeof *frames);
    struct sw_flame_stack *stacks = sw_alloc(set->stacks.count, sizeof *stacks);
    struct sw_flame_frame *next = frames;
    for (size_t i = 0; i < set->stacks.count; i++) {
        const struct sw_set_stack *stack = &set->stacks.items[i];
        const char *thread = set->threads.items[stack->thread].name;
        stacks[i] = (struct sw_flame_stack){.frames = next,
                                            .depth = stack->depth,
                                            .value = stack->sum.value,
                                            .thread = *thread ? thread : NULL,
                                            .before = stack->sum.before};
        for (size_t depth = 0; depth < stack->depth; depth++) {
            const struct sw_named_frame *frame = &set->frames.items[stack->frames[depth]];
            *next++ = (struct sw_flame_frame){frame->name, frame->origin};
        }
    }
    flame.stacks = stacks;
    flame.stack_count = set->stacks.count;
    bool written = sw_flame_write_svg(out, &flame);
    free(stacks);
    free(frames);
    return written;
}

struct folded_line {
    char *stack;
    struct sw_stack_values sum;
};

static int alphabetically(const void *left, const void *right)
{
    return strcmp(((const struct folded_line *)left)->stack, ((const struct folded_line *)right)->stack);
}

static char *join_names(char *const *names, const struct sw_set_stack *stack, bool inverted)
{
    size_t size = 0;
    for (size_t depth = 0; depth < stack->depth; depth++)
        size += strlen(names[stack->frames[depth]]) + 1;
    char *text = sw_alloc(size + 1, 1);
    char *end = text;
    for (size_t i = 0; i < stack->depth; i++)
        end = stpcpy(stpcpy(end, i ? ";" : ""), names[stack->frames[inverted ? stack->depth - 1 - i : i]]);
    return text;
}

static void write_count(FILE *out, double count)
{
    fprintf(out, count == floor(count) ? " %.0f" : " %.15g", count);
}

void sw_collection_write_folded(FILE *out, const struct sw_collection *collection, bool inverted,
                                bool differential)
{
    const struct sw_stack_set *set = &collection->set;
    char **names = (char **)sw_alloc(set->frames.count, sizeof *names);
    for (size_t i = 0; i < set->frames.count; i++)
        names[i] = sw_text_safe(set->frames.items[i].name, SW_TEXT_FOLDED);
    size_t count = set->stacks.count;
    struct folded_line *lines = sw_alloc(count, sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = (struct folded_line){join_names(names, &set->stacks.items[i], inverted),
                                        set->stacks.items[i].sum};
    sw_sort(lines, count, sizeof *lines, alphabetically);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count &&
            alphabetically(&lines[i], &lines[i + 1]) == 0) { /* of another thread or origin */
            lines[i + 1].sum.value += lines[i].sum.value;
            lines[i + 1].sum.before += lines[i].sum.before;
        } else {
            fputs(lines[i].stack, out);
            if (differential)
                write_count(out, lines[i].sum.before);
            write_count(out, lines[i].sum.value);
            fputc('\n', out);
        }
        free(lines[i].stack);
    }
    for (size_t i = 0; i < set->frames.count; i++)
        free(names[i]);
    free((void *)names);
    free(lines);
}
