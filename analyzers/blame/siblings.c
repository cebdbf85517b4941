#include "analyzers/blame/siblings.h"

#include <stdlib.h>

/* A callee with this part of its caller's share is a problem of its own. */
#define LARGE_CALLEE 0.25

/* Sets `with_callees` if the group has all that lies under the function. */
static const struct sw_function *next_group(const struct sw_profile *rest, const struct sw_tracer *tracer,
                                            bool *with_callees)
{
    const struct sw_function *common = sw_blame_choose(rest, tracer);
    SW_AUTO_FREE struct sw_function_total *totals = sw_profile_functions(rest, tracer);
    const struct sw_function_total *largest = totals;
    for (size_t i = 0; i < tracer->functions.count; i++)
        if (totals[i].own > largest->own)
            largest = &totals[i];
    *with_callees = common && largest->own < LARGE_CALLEE * totals[common->index].total;
    const struct sw_function *function = *with_callees ? common : largest->function;
    return function;
}

static int largest_first(const void *left, const void *right)
{
    const struct sw_siblings *a = left;
    const struct sw_siblings *b = right;
    return a->value != b->value ? SW_COMPARE(b->value, a->value)
                                : SW_COMPARE(a->stacks.items->trace->index, b->stacks.items->trace->index);
}

/* Moves the next group's stacks out of `rest`. */
static struct sw_siblings take_group(struct sw_profile *rest, const struct sw_tracer *tracer)
{
    bool with_callees = false;
    const struct sw_function *function = next_group(rest, tracer, &with_callees);
    struct sw_profile members = {0};
    struct sw_profile others = {0};
    SW_EACH(stack, &rest->stacks) {
        bool belongs = with_callees ? sw_trace_find(stack->trace, function) < stack->trace->depth
                                    : sw_trace_owner(stack->trace)->function == function;
        sw_profile_add(belongs ? &members : &others, stack->trace, stack->value);
    }
    sw_profile_free(rest);
    *rest = others;
    struct sw_siblings group = {sw_blame_on(&members, function), members.total, members.stacks};
    sw_map_free(&members.by_trace);
    return group;
}

sw_siblings_list sw_merge_siblings(const struct sw_profile *profile, const struct sw_tracer *tracer,
                                   size_t limit)
{
    sw_siblings_list groups = {0};
    struct sw_profile rest = {0};
    SW_EACH(stack, &profile->stacks)
        sw_profile_add(&rest, stack->trace, stack->value);
    while (rest.stacks.count && groups.count < limit) {
        struct sw_siblings group = take_group(&rest, tracer);
        *SW_PUSH(&groups) = group;
    }
    sw_profile_free(&rest);
    SW_SORT(&groups, largest_first);
    return groups;
}

void sw_siblings_free(sw_siblings_list *groups)
{
    SW_EACH(group, groups)
        free(group->stacks.items);
    free(groups->items);
}
