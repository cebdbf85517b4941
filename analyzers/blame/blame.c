#include "analyzers/blame/blame.h"

#define NEARLY_ALL 0.9

static bool is_candidate(const struct sw_function_total *entry, bool passed_over_too)
{
    return entry->total > 0 && !entry->function->placeholder &&
           (passed_over_too || !entry->function->passed_over);
}

static const struct sw_function *choose(const struct sw_function_total *totals, size_t count, double whole,
                                        bool passed_over_too)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        if (is_candidate(&totals[i], passed_over_too) && totals[i].total > largest)
            largest = totals[i].total;
    double enough = largest > whole / 2 ? whole / 2 : largest * NEARLY_ALL;
    const struct sw_function_total *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (is_candidate(&totals[i], passed_over_too) && totals[i].total > enough &&
            (!best || totals[i].distance < best->distance))
            best = &totals[i];
    return best ? best->function : NULL;
}

const struct sw_function *sw_blame_choose(const struct sw_profile *profile, const struct sw_tracer *tracer)
{
    SW_AUTO_FREE struct sw_function_total *totals = sw_profile_functions(profile, tracer);
    const struct sw_function *function = choose(totals, tracer->functions.count, profile->total, false);
    if (!function)
        function = choose(totals, tracer->functions.count, profile->total, true);
    return function;
}

static unsigned heaviest_line(const struct sw_profile *profile, const struct sw_function *function)
{
    struct sw_map millionths = {0};
    unsigned best = 0;
    uint64_t largest = 0;
    SW_EACH(stack, &profile->stacks) {
        size_t depth = sw_trace_find(stack->trace, function);
        if (depth == stack->trace->depth)
            continue;
        unsigned line = stack->trace->frames[depth].at->line;
        uint64_t *sum = sw_map_at(&millionths, line);
        *sum += 1 + (uint64_t)(stack->value / profile->total * 1e6);
        if (*sum > largest) {
            largest = *sum;
            best = line;
        }
    }
    sw_map_free(&millionths);
    return best;
}

struct sw_blame sw_blame_on(const struct sw_profile *profile, const struct sw_function *function)
{
    struct sw_blame blame = {0};
    unsigned line = heaviest_line(profile, function);
    double heaviest = 0;
    SW_EACH(stack, &profile->stacks) {
        size_t depth = sw_trace_find(stack->trace, function);
        if (depth < stack->trace->depth && stack->trace->frames[depth].at->line == line &&
            stack->value > heaviest) {
            heaviest = stack->value;
            blame = (struct sw_blame){function, stack->trace, depth, 0};
        }
    }
    if (blame.function)
        blame.share = sw_profile_under(profile, function) / profile->total;
    return blame;
}

char *sw_blame_place(const struct sw_blame *blame)
{
    const struct sw_location *at = blame->trace->frames[blame->depth].at;
    const struct sw_frame *caller = sw_trace_named_caller(blame->trace, blame->depth);
    if (!at->file && caller)
        return sw_format("%s (under %s)", at->function, caller->at->function);
    return sw_trace_place(blame->trace, blame->depth);
}
