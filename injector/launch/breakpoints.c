#include "injector/launch/breakpoints.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agent/settings/named_events.h"
#include "agent/settings/named_rules.h"
#include "analyzers/base/buffer.h"
#include "analyzers/base/memory.h"
#include "injector/launch/function.h"
#include "injector/launch/program.h"

struct plan {
    size_t count;
    struct breakpoint {
        const char *event, *function;
        struct sw_function_place place;
    } items[SW_EVENT_LIMIT + SW_MAX_NAMED_RULES + 2];
};

static bool pair_is_usable(const struct sw_settings *settings, struct sw_error *error)
{
    static const enum sw_event summed[] = {SW_EVENT_HEAP, SW_EVENT_ALLOC, SW_EVENT_LOCK};
    bool paused = settings->watch_between == SW_BETWEEN_PAUSE;
    if (!*settings->watch_begin != !*settings->watch_end || (paused && !*settings->watch_begin))
        return sw_fail(error, "--begin and --end are both needed to mark a stretch of the program");
    for (size_t i = 0; *settings->watch_begin && !paused && i < SW_COUNT_OF(summed); i++)
        if (settings->watch_profile >> summed[i] & 1)
            return sw_fail(error,
                           "the %s profile is summed over time, so --begin and --end cannot "
                           "narrow it; profile it in a run of its own",
                           sw_events[summed[i]].name);
    return true;
}

static void plan_event(struct plan *plan, const char *name)
{
    if (strncmp(name, SW_FUNCTION_PREFIX, strlen(SW_FUNCTION_PREFIX)) != 0)
        return;
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->items[i].event, name) == 0)
            return;
    plan->items[plan->count++] =
        (struct breakpoint){.event = name, .function = name + strlen(SW_FUNCTION_PREFIX)};
}

static void make_plan(struct plan *plan, const struct sw_settings *settings)
{
    if (*settings->watch_begin) {
        plan->items[plan->count++] =
            (struct breakpoint){.event = SW_BEGIN_EVENT, .function = settings->watch_begin};
        plan->items[plan->count++] =
            (struct breakpoint){.event = SW_END_EVENT, .function = settings->watch_end};
    }
    for (int event = SW_FIRST_NAMED_EVENT; event < SW_EVENT_LIMIT; event++)
        if (settings->watch_profile >> event & 1)
            plan_event(plan, sw_event_name(event));
    for (int slot = 0; slot < sw_named_rule_count(); slot++)
        if (settings->rules[slot].common.enabled)
            plan_event(plan, settings->rules[slot].rule_event);
}

static bool find_all(struct plan *plan, const char *program_path, struct sw_error *error)
{
    struct sw_program program;
    sw_program_inspect(program_path, &program);
    if (program.obstacle)
        return sw_fail(error, "cannot watch the functions of %s: it %s; %s", program.binary,
                       program.obstacle->reason, program.obstacle->remedy);
    sw_paths files = sw_program_files(program.binary);
    bool found = true;
    for (size_t i = 0; found && i < plan->count; i++)
        found = sw_function_find(&files, plan->items[i].function, &plan->items[i].place, error);
    sw_paths_free(&files);
    return found;
}

static void export_plan(const struct plan *plan)
{
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    for (const struct breakpoint *item = plan->items; item < plan->items + plan->count; item++)
        fprintf(out, "%" PRIx64 " %" PRIx64 " %s/", item->place.module, item->place.address, item->event);
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    setenv(SW_FUNCTIONS_VARIABLE, text, true);
}

bool sw_breakpoints_prepare(const char *program_path, const struct sw_settings *settings,
                            struct sw_error *error)
{
    struct plan plan = {0};
    if (!pair_is_usable(settings, error))
        return false;
    make_plan(&plan, settings);
    if (!plan.count)
        return true;
    if (plan.count > SW_MAX_BREAKPOINTS)
        return sw_fail(error, "%zu functions are named, and the processor can watch only %d; name fewer",
                       plan.count, SW_MAX_BREAKPOINTS);
    if (!find_all(&plan, program_path, error))
        return false;
    if (*settings->watch_begin &&
        !memcmp(&plan.items[0].place, &plan.items[1].place, sizeof plan.items[0].place))
        return sw_fail(error, "--begin and --end name the same function, so nothing lies between them");
    export_plan(&plan);
    return true;
}

bool sw_breakpoints_complete_request(int pid, struct sw_capture_request *request, struct sw_error *error)
{
    if (strncmp(request->name, SW_FUNCTION_PREFIX, strlen(SW_FUNCTION_PREFIX)) != 0)
        return true;
    SW_AUTO_FREE char *executable = sw_format("/proc/%d/exe", pid);
    sw_paths files = sw_program_files(executable);
    struct sw_function_place place = {0};
    bool found = sw_function_find(&files, request->name + strlen(SW_FUNCTION_PREFIX), &place, error);
    request->numbers[0] = place.module;
    request->numbers[1] = place.address;
    sw_paths_free(&files);
    return found;
}
