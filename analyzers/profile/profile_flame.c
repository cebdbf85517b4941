/* A profile, or the change between two, as a flame graph. */
#include <stdlib.h>

#include "analyzers/profile/profile.h"

/* What is left of a stack after its threads' parts is only rounding, if it is less than this part of it. */
#define ROUNDING 1e-9

typedef SW_ARRAY(struct sw_flame_stack) stack_list;

static void add_stack(stack_list *stacks, struct sw_flame_stack stack, double value, bool is_before)
{
    stack.value = is_before ? 0 : value;
    stack.before = is_before ? value : 0;
    *SW_PUSH(stacks) = stack;
}

/* Returns the frames that the stacks point to, to free. */
static struct sw_flame_frame *add_profile(stack_list *stacks, const struct sw_profile *profile,
                                          bool is_before)
{
    size_t frame_count = 0;
    SW_EACH(stack, &profile->stacks)
        frame_count += stack->trace->depth;
    struct sw_flame_frame *frames = sw_alloc(frame_count, sizeof *frames);
    struct sw_flame_stack *rests = sw_alloc(profile->stacks.count, sizeof *rests);
    struct sw_flame_frame *next = frames;
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct sw_trace *trace = profile->stacks.items[i].trace;
        rests[i] = (struct sw_flame_stack){
            .frames = next, .depth = trace->depth, .value = profile->stacks.items[i].value};
        for (size_t depth = trace->depth; depth-- > 0;) {
            const struct sw_function *function = trace->frames[depth].function;
            *next++ = (struct sw_flame_frame){function->name, function->origin};
        }
    }
    SW_EACH(part, &profile->parts) {
        struct sw_flame_stack stack = rests[part->stack];
        stack.thread = profile->threads.keys.items[part->thread].bytes;
        add_stack(stacks, stack, part->value, is_before);
        rests[part->stack].value -= part->value;
    }
    for (size_t i = 0; i < profile->stacks.count; i++)
        if (rests[i].value > ROUNDING * profile->stacks.items[i].value)
            add_stack(stacks, rests[i], rests[i].value, is_before);
    free(rests);
    return frames;
}

static void write_flame(FILE *out, const struct sw_profile *before, const struct sw_profile *after,
                        struct sw_flame flame)
{
    stack_list stacks = {0};
    struct sw_flame_frame *old_frames = add_profile(&stacks, before, true);
    struct sw_flame_frame *new_frames = add_profile(&stacks, after, false);
    flame.unit = sw_flame_unit_of(after->unit);
    flame.counted = after->counted;
    flame.stacks = stacks.items;
    flame.stack_count = stacks.count;
    sw_flame_write_svg(out, &flame);
    free(stacks.items);
    free(old_frames);
    free(new_frames);
}

void sw_profile_write_flame(FILE *out, const struct sw_profile *profile, const char *title,
                            const char *subtitle)
{
    write_flame(out, &(struct sw_profile){0}, profile,
                (struct sw_flame){.title = title, .subtitle = subtitle});
}

void sw_profile_write_change(FILE *out, const struct sw_profile *before, const struct sw_profile *after,
                             struct sw_flame heading)
{
    heading.differential = true;
    write_flame(out, before, after, heading);
}
