/* Several sites that leak under one function of the user's most likely have one cause, in that function. */
#include "analyzers/blame/blame.h"

/* A site that has this much of what lies under a function is the cause by itself. */
#define DOMINANT 0.8
#define NEARLY_ALL 0.9

static bool is_users(const struct sw_frame *frame)
{
    return frame->at->file && !frame->function->passed_over && !frame->function->placeholder;
}

/* The depth of the next function of the user's outside the frame at `from`, or the trace's depth. */
static size_t users_caller(const struct sw_trace *trace, size_t from)
{
    size_t depth = from + 1;
    while (depth < trace->depth && (!is_users(&trace->frames[depth]) ||
                                    trace->frames[depth].function == trace->frames[from].function))
        depth++;
    return depth;
}

/* The weight of the stacks that take the same way as `trace` inward from its frame at `depth`. */
static double weight_of_site(const struct sw_profile *profile, const struct sw_trace *trace, size_t depth)
{
    double weight = 0;
    SW_EACH(stack, &profile->stacks) {
        size_t same = 0;
        while (same <= depth && same < stack->trace->depth &&
               stack->trace->frames[same].function == trace->frames[same].function)
            same++;
        weight += same > depth ? stack->value : 0;
    }
    return weight;
}

struct sw_blame sw_blame_common_caller(const struct sw_profile *profile, struct sw_blame blame)
{
    if (!blame.function)
        return blame;
    const struct sw_trace *trace = blame.trace;
    size_t depth = users_caller(trace, blame.depth);
    /* Everything is under main or a thread's routine, so those tell nothing. */
    if (depth == trace->depth || users_caller(trace, depth) == trace->depth)
        return blame;
    const struct sw_function *caller = trace->frames[depth].function;
    double under = sw_profile_under(profile, caller);
    /* A function of the user's is one site, whatever it calls. A library's insides are as many as they look.
     */
    double largest = is_users(&trace->frames[blame.depth]) ? blame.share * profile->total
                                                           : weight_of_site(profile, trace, depth);
    bool is_common = under >= NEARLY_ALL * profile->total && largest < DOMINANT * under;
    return is_common ? sw_blame_on(profile, caller) : blame;
}
