/* Tells a function that allocates for its callers from one that allocates for itself. */
#include <inttypes.h>
#include <string.h>

#include "analyzers/blame/blame.h"
#include "analyzers/read/code.h"

/* A function whose machine code is unclear is a wrapper if it has MANY_CALLERS and NEARLY_ALL of its growth
 * comes through one: a leak in the function itself would show under all of them. */
#define NEARLY_ALL 0.9
#define MANY_CALLERS 4
#define MAX_WRAPPER_LAYERS 6
#define MAX_STACKS_SURVEYED 20000
#define THIN_INSTRUCTIONS 60
#define THIN_WRITES 2 /* a header, or a terminator */

enum behavior {
    UNCLEAR,
    KEEPS,
    THIN, /* returns a block of the size that it was asked for, and does little else */
};

struct callers {
    size_t seen;          /* in any stack of the recording */
    size_t in_profile;    /* those that have a part of the problem */
    double largest_share; /* of what lies under the function */
};

static const struct sw_function *caller_of(const struct sw_trace *trace, const struct sw_function *function)
{
    for (size_t depth = sw_trace_find(trace, function); depth < trace->depth;
         depth = sw_trace_next_own(trace, depth + 1))
        if (trace->frames[depth].function != function)
            return trace->frames[depth].function;
    return NULL;
}

static struct callers survey_callers(const struct sw_profile *profile, const struct sw_tracer *tracer,
                                     const struct sw_function *function)
{
    struct callers callers = {0};
    struct sw_map seen = {0};
    struct sw_map millionths = {0};
    SW_EACH(trace, &tracer->traces) {
        const struct sw_function *caller = caller_of(*trace, function);
        callers.seen += caller && (*sw_map_at(&seen, caller->index))++ == 0;
    }
    double under = sw_profile_under(profile, function);
    SW_EACH(stack, &profile->stacks) {
        const struct sw_function *caller = caller_of(stack->trace, function);
        if (!caller || sw_trace_owner(stack->trace)->function != function)
            continue;
        uint64_t *sum = sw_map_at(&millionths, caller->index);
        callers.in_profile += *sum == 0;
        *sum += 1 + (uint64_t)(stack->value / under * 1e6);
        if ((double)*sum / 1e6 > callers.largest_share)
            callers.largest_share = (double)*sum / 1e6;
    }
    sw_map_free(&millionths);
    sw_map_free(&seen);
    return callers;
}

/* A standard container allocates out of sight, but how it was called shows that the function adds to it. */
static bool adds_to_a_container(const struct sw_blame *blame)
{
    static const char *const verbs[] = {"::push",       "::emplace",   "::insert", "::try_emplace",
                                        "::operator[]", "::or_insert", "::extend"};
    const char *callee = blame->depth ? blame->trace->frames[blame->depth - 1].at->function : "";
    for (size_t i = 0; i < SW_COUNT_OF(verbs); i++)
        if (strstr(callee, verbs[i]))
            return true;
    return false;
}

/* A function that returns nothing may still leave the pointer where a result would be. */
static bool result_is_taken(struct sw_tracer *tracer, const struct sw_recording *recording,
                            const struct sw_blame *blame)
{
    struct sw_pointer_use use = {.returned = true};
    for (size_t depth = blame->depth + 1; depth < blame->trace->depth && use.returned && !use.used; depth++) {
        const struct sw_location *at = blame->trace->frames[depth].at;
        if (at->inlined)
            continue;
        struct sw_code code = sw_code_open(tracer->symbols, recording, at);
        use = sw_code_follow_result(&code, at);
        sw_code_close(&code);
    }
    return use.used;
}

static enum behavior read_behavior(struct sw_tracer *tracer, const struct sw_recording *recording,
                                   const struct sw_blame *blame, bool *several_callers)
{
    const struct sw_location *at = blame->trace->frames[blame->depth].at;
    tracer->lacked_decoder |= !sw_instructions_are_decoded;
    struct sw_code code = sw_code_open(tracer->symbols, recording, at);
    struct sw_pointer_use use = sw_code_follow_result(&code, at);
    *several_callers = use.returned && sw_code_has_several_callers(&code, at);
    sw_code_close(&code);
    if (use.kept || adds_to_a_container(blame))
        return KEEPS;
    if (!use.returned)
        return UNCLEAR;
    if (!at->inlined && !result_is_taken(tracer, recording, blame))
        return use.used ? KEEPS : UNCLEAR;
    bool small = at->inlined || use.instructions <= THIN_INSTRUCTIONS;
    return small && !use.handed_on && !use.fixed_size && use.writes <= THIN_WRITES ? THIN : UNCLEAR;
}

/* Without the file that ran, the verdict of a report that had it stands. */
static enum behavior known_behavior(struct sw_tracer *tracer, const struct sw_recording *recording,
                                    const struct sw_blame *blame, bool *several_callers)
{
    const struct sw_location *at = blame->trace->frames[blame->depth].at;
    enum behavior behavior = read_behavior(tracer, recording, blame, several_callers);
    SW_AUTO_FREE char *question = sw_format("wrapper:%" PRIx64 ":%s", at->address, at->function);
    SW_EACH(module, &recording->modules) {
        if (strcmp(module->path, at->module_path) != 0)
            continue;
        struct sw_code code = sw_code_open(tracer->symbols, recording, at);
        bool has_code = code.file.elf != NULL;
        sw_code_close(&code);
        if (has_code) {
            char verdict[] = {(char)('0' + behavior), (char)('0' + *several_callers), '\0'};
            sw_symbols_remember(tracer->symbols, module, question, verdict);
            break;
        }
        const char *verdict = sw_symbols_recall(tracer->symbols, recording, module, question);
        if (!verdict || verdict[0] < '0' || verdict[0] > '0' + THIN)
            break;
        *several_callers = verdict[1] == '1';
        return (enum behavior)(verdict[0] - '0');
    }
    return behavior;
}

static bool behaves_like_a_wrapper(const struct sw_profile *profile, struct sw_tracer *tracer,
                                   const struct sw_recording *recording, const struct sw_function *function)
{
    struct sw_blame blame = sw_blame_on(profile, function);
    struct callers callers = survey_callers(profile, tracer, function);
    if (!blame.function || !callers.in_profile)
        return false;
    /* Pools and arenas keep their chunks, but on behalf of others. */
    if (strcasestr(function->name, "alloc") && callers.seen > 1 && callers.largest_share >= NEARLY_ALL)
        return true;
    bool several_callers = false;
    enum behavior behavior = known_behavior(tracer, recording, &blame, &several_callers);
    /* If all its callers leak alike, the function is what they have in common. */
    if (behavior == THIN)
        return (several_callers || callers.seen > 1) &&
               (callers.largest_share > 0.5 || callers.seen > callers.in_profile);
    return behavior == UNCLEAR && callers.seen >= MANY_CALLERS && callers.largest_share >= NEARLY_ALL;
}

void sw_pass_over_allocation_wrappers(const struct sw_profile *profile, struct sw_tracer *tracer,
                                      const struct sw_recording *recording)
{
    for (size_t i = 0; i < recording->stacks.count && i < MAX_STACKS_SURVEYED; i++)
        sw_trace_of(tracer, recording, recording->stacks.items[i].id);
    for (int layer = 0; layer < MAX_WRAPPER_LAYERS; layer++) {
        const struct sw_function *function = sw_blame_choose(profile, tracer);
        if (!function || function->passed_over ||
            !behaves_like_a_wrapper(profile, tracer, recording, function))
            return;
        tracer->functions.items[function->index]->passed_over = true;
    }
}
