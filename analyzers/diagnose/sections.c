#include "analyzers/diagnose/sections.h"

#include <stdlib.h>

#define FUNCTIONS_SHOWN 10
#define STACKS_SHOWN 5
#define CALLEES_SHOWN 3
#define INTERVALS_SHOWN 8
#define MIN_SHARE 0.01
#define MIN_CALLEE_SHARE 0.1

struct sw_words sw_thread_name(const struct sw_recording *recording, uint32_t tid,
                               const char name[SW_THREAD_NAME_SIZE])
{
    const struct sw_recorded_thread *thread = sw_recording_thread(recording, tid);
    if (!name || !name[0])
        name = thread ? thread->name : "";
    struct sw_words words;
    snprintf(words.text, sizeof words.text, "%.*s", SW_THREAD_NAME_SIZE, name);
    return words;
}

static int by_self(const void *left, const void *right)
{
    const struct sw_function_total *a = left;
    const struct sw_function_total *b = right;
    return a->self != b->self ? SW_COMPARE(b->self, a->self)
                              : SW_COMPARE(a->function->index, b->function->index);
}

/* Credits each stack under the blamed function to what that function called, as `self`. Largest first. */
static struct sw_function_total *callees_of_blamed(const struct sw_diagnosis *diagnosis)
{
    size_t count = diagnosis->tracer.functions.count;
    struct sw_function_total *callees = sw_alloc(count, sizeof *callees);
    for (size_t i = 0; i < count; i++)
        callees[i].function = diagnosis->tracer.functions.items[i];
    SW_EACH(stack, &diagnosis->profile.stacks) {
        size_t depth = sw_trace_find(stack->trace, diagnosis->blame.function);
        if (depth > 0 && depth < stack->trace->depth)
            callees[stack->trace->frames[depth - 1].function->index].self += stack->value;
    }
    sw_sort(callees, count, sizeof *callees, by_self);
    return callees;
}

static void describe_callees(struct sw_diagnosis *diagnosis)
{
    SW_AUTO_FREE struct sw_function_total *callees = callees_of_blamed(diagnosis);
    struct sw_row *row = NULL;
    for (size_t i = 0; i < CALLEES_SHOWN && i < diagnosis->tracer.functions.count; i++) {
        double share = callees[i].self / diagnosis->profile.total;
        if (share < MIN_CALLEE_SHARE)
            break;
        row = row ?: sw_add_fact(diagnosis, "which calls", "%s", "");
        sw_extend_row(row, "%s%s (%s)", i ? ", " : "", callees[i].function->name,
                      sw_format_percent(share).text);
    }
}

bool sw_add_blamed_stack(struct sw_diagnosis *diagnosis, const char *label)
{
    const struct sw_blame *blame = &diagnosis->blame;
    if (!blame->function)
        return false;
    SW_AUTO_FREE char *stack = sw_trace_text(blame->trace, blame->depth, SW_FRAMES_SHOWN);
    sw_add_fact(diagnosis, label, "%s", stack);
    return true;
}

void sw_add_blame(struct sw_diagnosis *diagnosis)
{
    if (sw_add_blamed_stack(diagnosis, "look at"))
        describe_callees(diagnosis);
}

void sw_add_top_functions(struct sw_diagnosis *diagnosis)
{
    double whole = diagnosis->profile.total;
    size_t count = diagnosis->tracer.functions.count;
    SW_AUTO_FREE struct sw_function_total *totals =
        sw_profile_functions(&diagnosis->profile, &diagnosis->tracer);
    sw_sort(totals, count, sizeof *totals, by_self);
    json_t *rows = sw_json_array_at(diagnosis->details, "functions");
    sw_add_heading(diagnosis, "Top functions");
    sw_add_row(diagnosis, " self  total");
    for (size_t i = 0; i < count; i++) {
        const struct sw_function_total *entry = &totals[i];
        bool large = i == 0 || (i < FUNCTIONS_SHOWN && entry->self >= MIN_SHARE * whole);
        if (!entry->heaviest || (!large && entry->function != diagnosis->blame.function))
            continue;
        struct sw_blame place = sw_blame_on(&diagnosis->profile, entry->function);
        SW_AUTO_FREE char *name = sw_trace_place(place.trace, place.depth);
        sw_add_row(diagnosis, "%5s  %5s  %s", sw_format_percent(entry->self / whole).text,
                   sw_format_percent(entry->total / whole).text, name);
        json_t *row = sw_frame_json(&place.trace->frames[place.depth]);
        sw_json_set_number(row, "self", entry->self / whole);
        sw_json_set_number(row, "total", entry->total / whole);
        json_array_append_new(rows, row);
    }
}

void sw_add_stack_row(struct sw_diagnosis *diagnosis, int width, const char *amount,
                      const struct sw_trace *trace)
{
    SW_AUTO_FREE char *stack = sw_trace_own_text(trace, SW_FRAMES_SHOWN);
    sw_add_row(diagnosis, "%*s  %s", width, amount, stack);
}

void sw_add_top_stacks(struct sw_diagnosis *diagnosis)
{
    sw_weighted_list top = sw_profile_top_stacks(&diagnosis->profile, true);
    sw_add_heading(diagnosis, "Top stacks");
    for (size_t i = 0; i < top.count && i < STACKS_SHOWN; i++) {
        double share = top.items[i].value / diagnosis->profile.total;
        if (i && share < MIN_SHARE)
            break;
        sw_add_stack_row(diagnosis, 5, sw_format_percent(share).text, top.items[i].trace);
    }
    free(top.items);
}

static const struct {
    enum sw_counter counter;
    const char *heading;
} columns[] = {
    {SW_COUNTER_CPU_NS, "CPU"},
    {SW_COUNTER_RESIDENT_BYTES, "resident"},
    {SW_COUNTER_LIVE_BYTES, "heap (est.)"},
    {SW_COUNTER_ALLOC_BYTES, "allocating"},
    {SW_COUNTER_LOCK_WAIT_NS, "lock waits"},
    {SW_COUNTER_IO_CALLS, "I/O calls"},
    {SW_COUNTER_THREADS, "threads"},
};

/* A gauge's level, or a total's rate per second since the tick before. */
static double reading(const struct sw_tick *tick, enum sw_counter counter)
{
    if (sw_counters[counter].type == SW_GAUGE)
        return (double)tick->values[counter];
    const struct sw_tick *before = tick - 1;
    if (tick->time_ns <= before->time_ns || tick->values[counter] < before->values[counter])
        return 0;
    return (double)(tick->values[counter] - before->values[counter]) * 1e9 /
           (double)(tick->time_ns - before->time_ns);
}

static void describe_interval(struct sw_diagnosis *diagnosis, const struct sw_tick *tick, bool shown)
{
    double seconds = ((double)tick->time_ns - (double)diagnosis->incident->head.tripped_ns) / 1e9;
    json_t *row = sw_json_append_object(sw_json_array_at(diagnosis->details, "before"));
    sw_json_set_number(row, "seconds", seconds);
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
        sw_json_set_number(row, sw_counters[counter].name, reading(tick, counter));
    if (!shown)
        return;
    struct sw_row *line = sw_add_row(diagnosis, "%6.1f s", seconds > -0.05 ? 0 : seconds);
    for (size_t i = 0; i < SW_COUNT_OF(columns); i++) {
        const struct sw_counter_info *info = &sw_counters[columns[i].counter];
        double value = reading(tick, columns[i].counter);
        sw_extend_row(line, " %12s",
                      (info->type == SW_TOTAL ? sw_format_rate : sw_format_value)(value, info->unit).text);
    }
}

void sw_add_counters_since(struct sw_diagnosis *diagnosis, const char *heading, uint64_t since_ns)
{
    const struct sw_recording *recording = diagnosis->recording;
    size_t end = 0;
    while (end < recording->ticks.count &&
           recording->ticks.items[end].time_ns <= diagnosis->incident->head.tripped_ns)
        end++;
    if (end < 2)
        return;
    sw_add_heading(diagnosis, "%s", heading);
    struct sw_row *line = sw_add_row(diagnosis, "%8s", "");
    for (size_t i = 0; i < SW_COUNT_OF(columns); i++)
        sw_extend_row(line, " %12s", columns[i].heading);
    size_t first = end > INTERVALS_SHOWN ? end - INTERVALS_SHOWN : 1;
    while (first > 1 && recording->ticks.items[first - 1].time_ns >= since_ns)
        first--;
    /* The text thins out the older ones; report.json has them all. */
    size_t step = (end - first) / (INTERVALS_SHOWN + 4) + 1;
    for (size_t i = first; i < end; i++)
        describe_interval(diagnosis, &recording->ticks.items[i],
                          end - i <= INTERVALS_SHOWN || (i - first) % step == 0);
}

void sw_add_counters(struct sw_diagnosis *diagnosis)
{
    sw_add_counters_since(diagnosis, "Before the trigger", UINT64_MAX);
}
