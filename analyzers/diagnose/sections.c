#include "analyzers/diagnose/sections.h"

#include <stdlib.h>

#define FUNCTIONS_SHOWN 10
#define STACKS_SHOWN 5
#define CALLEES_SHOWN 3
#define INTERVALS_SHOWN 8
#define MIN_SHARE 0.01
#define MIN_CALLEE_SHARE 0.1

void sw_write_heading(struct sw_diagnosis *diagnosis, const char *heading)
{
    fputc('\n', diagnosis->body);
    sw_text_line(diagnosis->body, "%s", heading);
}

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

static void write_callees(struct sw_diagnosis *diagnosis)
{
    struct sw_function_total *callees = callees_of_blamed(diagnosis);
    size_t shown = 0;
    for (; shown < CALLEES_SHOWN && shown < diagnosis->tracer.functions.count; shown++) {
        double share = callees[shown].self / diagnosis->profile.total;
        if (share < MIN_CALLEE_SHARE)
            break;
        fputs(shown ? ", " : "  through     ", diagnosis->body);
        sw_text_write(diagnosis->body, callees[shown].function->name, SW_TEXT_PLAIN);
        fprintf(diagnosis->body, " (%s)", sw_format_percent(share).text);
    }
    if (shown)
        fputc('\n', diagnosis->body);
    free(callees);
}

void sw_write_blame(struct sw_diagnosis *diagnosis)
{
    const struct sw_blame *blame = &diagnosis->blame;
    fputc('\n', diagnosis->body);
    if (!blame->function)
        return;
    char *stack = sw_trace_text(blame->trace, blame->depth, SW_FRAMES_SHOWN);
    sw_text_line(diagnosis->body, "  open        %s", stack);
    free(stack);
    write_callees(diagnosis);
}

void sw_write_top_functions(struct sw_diagnosis *diagnosis)
{
    double whole = diagnosis->profile.total;
    size_t count = diagnosis->tracer.functions.count;
    struct sw_function_total *totals = sw_profile_functions(&diagnosis->profile, &diagnosis->tracer);
    sw_sort(totals, count, sizeof *totals, by_self);
    json_t *rows = sw_json_array_at(diagnosis->details, "functions");
    sw_write_heading(diagnosis, "Top functions");
    sw_text_line(diagnosis->body, "   self  total");
    for (size_t i = 0; i < count; i++) {
        const struct sw_function_total *entry = &totals[i];
        bool large = i == 0 || (i < FUNCTIONS_SHOWN && entry->self >= MIN_SHARE * whole);
        if (!entry->heaviest || (!large && entry->function != diagnosis->blame.function))
            continue;
        struct sw_blame place = sw_blame_on(&diagnosis->profile, entry->function);
        char *name = sw_trace_place(place.trace, place.depth);
        sw_text_line(diagnosis->body, "  %5s  %5s  %s", sw_format_percent(entry->self / whole).text,
                     sw_format_percent(entry->total / whole).text, name);
        free(name);
        json_t *row = sw_frame_json(&place.trace->frames[place.depth]);
        sw_json_set_number(row, "self", entry->self / whole);
        sw_json_set_number(row, "total", entry->total / whole);
        json_array_append_new(rows, row);
    }
    free(totals);
}

void sw_write_top_stacks(struct sw_diagnosis *diagnosis)
{
    sw_weighted_list top = sw_profile_top_stacks(&diagnosis->profile, true);
    sw_write_heading(diagnosis, "Top stacks");
    for (size_t i = 0; i < top.count && i < STACKS_SHOWN; i++) {
        double share = top.items[i].value / diagnosis->profile.total;
        if (i && share < MIN_SHARE)
            break;
        char *stack = sw_trace_own_text(top.items[i].trace, SW_FRAMES_SHOWN);
        sw_text_line(diagnosis->body, "  %5s  %s", sw_format_percent(share).text, stack);
        free(stack);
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

static void write_interval(struct sw_diagnosis *diagnosis, const struct sw_tick *tick, bool shown)
{
    double seconds = ((double)tick->time_ns - (double)diagnosis->incident->head.tripped_ns) / 1e9;
    json_t *row = sw_json_append_object(sw_json_array_at(diagnosis->details, "before"));
    sw_json_set_number(row, "seconds", seconds);
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
        sw_json_set_number(row, sw_counters[counter].name, reading(tick, counter));
    if (!shown)
        return;
    fprintf(diagnosis->body, "  %6.1f s", seconds > -0.05 ? 0 : seconds);
    for (size_t i = 0; i < SW_COUNT_OF(columns); i++) {
        const struct sw_counter_info *info = &sw_counters[columns[i].counter];
        double value = reading(tick, columns[i].counter);
        fprintf(diagnosis->body, " %12s",
                (info->type == SW_TOTAL ? sw_format_rate : sw_format_value)(value, info->unit).text);
    }
    fputc('\n', diagnosis->body);
}

void sw_write_counters_since(struct sw_diagnosis *diagnosis, const char *heading, uint64_t since_ns)
{
    const struct sw_recording *recording = diagnosis->recording;
    size_t end = 0;
    while (end < recording->ticks.count &&
           recording->ticks.items[end].time_ns <= diagnosis->incident->head.tripped_ns)
        end++;
    if (end < 2)
        return;
    sw_write_heading(diagnosis, heading);
    fprintf(diagnosis->body, "%10s", "");
    for (size_t i = 0; i < SW_COUNT_OF(columns); i++)
        fprintf(diagnosis->body, " %12s", columns[i].heading);
    fputc('\n', diagnosis->body);
    size_t first = end > INTERVALS_SHOWN ? end - INTERVALS_SHOWN : 1;
    while (first > 1 && recording->ticks.items[first - 1].time_ns >= since_ns)
        first--;
    /* The text thins out the older ones; report.json has them all. */
    size_t step = (end - first) / (INTERVALS_SHOWN + 4) + 1;
    for (size_t i = first; i < end; i++)
        write_interval(diagnosis, &recording->ticks.items[i],
                       end - i <= INTERVALS_SHOWN || (i - first) % step == 0);
}

void sw_write_counters(struct sw_diagnosis *diagnosis)
{
    sw_write_counters_since(diagnosis, "Before the trigger", UINT64_MAX);
}
