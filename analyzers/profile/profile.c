#include "analyzers/profile/profile.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"
#include "analyzers/profile/filter.h"
#include "analyzers/profile/sample_sums.h"
#include "analyzers/read/regions.h"

/* What is left of a stack after its threads' parts is only rounding, if it is less than this share of it. */
#define ROUNDING 1e-9

static size_t thread_number(struct sw_profile *profile, const struct sw_thread_id *thread)
{
    uint64_t *latest = sw_map_at(&profile->thread_of_tid, thread->tid);
    if (*latest && strcmp(profile->thread_ids.items[*latest - 1].name, thread->name) == 0)
        return *latest - 1;
    char *label = thread->tid ? sw_format("%s (%u)", *thread->name ? thread->name : "thread", thread->tid)
                              : sw_copy_text(thread->name);
    *latest = sw_intern(&profile->threads, label, strlen(label)) + 1;
    free(label);
    if (*latest > profile->thread_ids.count)
        *SW_PUSH(&profile->thread_ids) =
            (struct sw_thread_id){sw_intern_text(&profile->thread_names, thread->name), thread->tid};
    return *latest - 1;
}

static void add_part(struct sw_profile *profile, struct sw_thread_part part)
{
    uint64_t *place = sw_map_at(&profile->part_places, (uint64_t)part.thread << 32 | part.stack);
    if (!*place) {
        *SW_PUSH(&profile->parts) = (struct sw_thread_part){.stack = part.stack, .thread = part.thread};
        *place = profile->parts.count;
    }
    profile->parts.items[*place - 1].value += part.value;
    profile->parts.items[*place - 1].count += part.count;
}

void sw_profile_put(struct sw_profile *profile, struct sw_weighted stack, const struct sw_thread_id *thread)
{
    uint64_t source = stack.source ? sw_intern(&profile->sources, stack.source, strlen(stack.source)) + 1 : 0;
    uint64_t *place = sw_map_at(&profile->by_trace, source << 32 | stack.trace->index);
    if (!*place) {
        *SW_PUSH(&profile->stacks) = (struct sw_weighted){
            .trace = stack.trace, .source = source ? profile->sources.keys.items[source - 1].bytes : NULL};
        *place = profile->stacks.count;
    }
    struct sw_weighted *sum = &profile->stacks.items[*place - 1];
    sum->value += stack.value;
    sum->count += stack.count;
    sum->variance += stack.variance;
    profile->total += stack.value;
    if (thread)
        add_part(profile, (struct sw_thread_part){*place - 1, thread_number(profile, thread), stack.value,
                                                  stack.count});
}

void sw_profile_add(struct sw_profile *profile, const struct sw_trace *trace, double value)
{
    sw_profile_add_in_thread(profile, trace, value, NULL, 0);
}

void sw_profile_add_in_thread(struct sw_profile *profile, const struct sw_trace *trace, double value,
                              const struct sw_recording *recording, uint32_t tid)
{
    if (!(value > 0))
        return;
    if (trace->suppressed || trace->filtered) {
        *(trace->suppressed ? &profile->suppressed : &profile->filtered) += value;
        return;
    }
    const struct sw_recorded_thread *known = tid ? sw_recording_thread(recording, tid) : NULL;
    struct sw_thread_id thread = {known ? known->name : "", tid};
    sw_profile_put(profile, (struct sw_weighted){.trace = trace, .value = value}, tid ? &thread : NULL);
}

sw_part_list sw_profile_by_thread(const struct sw_profile *profile)
{
    sw_part_list rows = {0};
    struct sw_weighted *rests = sw_copy(profile->stacks.items, profile->stacks.count * sizeof *rests);
    SW_EACH(part, &profile->parts) {
        *SW_PUSH(&rows) = *part;
        rests[part->stack].value -= part->value;
        rests[part->stack].count -= part->count;
    }
    for (size_t i = 0; i < profile->stacks.count; i++)
        if (rests[i].value > ROUNDING * profile->stacks.items[i].value)
            *SW_PUSH(&rows) = (struct sw_thread_part){i, SW_NO_THREAD, rests[i].value, rests[i].count};
    free(rests);
    return rows;
}

static void add_sample(struct sw_profile *profile, struct sw_tracer *tracer,
                       const struct sw_recording *recording, struct sw_map *trace_of_stack,
                       const struct sw_sample_row *sample)
{
    uint64_t *known = sw_map_at(trace_of_stack, (uint64_t)sample->flags << 32 | sample->stack);
    if (!*known)
        *known = sw_trace_of_sample(tracer, recording, sample)->index + 1;
    sw_filter_add_sample(profile, tracer, recording, sample, tracer->traces.items[*known - 1]);
}

/* Whether neither a sample's time nor its count matters. */
static bool needs_only_weights(const struct sw_profile *profile, const struct sw_filter *filter)
{
    return !filter || !(profile->on_sample || profile->by_count || filter->view->by_count ||
                        filter->view->from_ns || filter->view->to_ns);
}

size_t sw_profile_add_samples(struct sw_profile *profile, struct sw_tracer *tracer,
                              const struct sw_recording *recording, enum sw_event event, uint64_t from_ns,
                              uint64_t to_ns)
{
    struct sw_map trace_of_stack = {0};
    struct sw_sample_sums sums = {0};
    bool whole_run = from_ns == 0 && to_ns == UINT64_MAX; /* an incident needs all its evidence */
    bool may_sum = needs_only_weights(profile, tracer->filter);
    size_t count = 0;
    SW_EACH(sample, &recording->samples[event]) {
        if (sample->time_ns < from_ns || sample->time_ns > to_ns ||
            (whole_run && !sw_regions_hold(recording, sample)))
            continue;
        struct sw_sample_row row = *sample;
        if (event >= SW_FIRST_NAMED_EVENT) /* its weight is a count already */
            row.count = (float)row.weight;
        if (may_sum)
            sw_sample_sums_add(&sums, &row);
        else
            add_sample(profile, tracer, recording, &trace_of_stack, &row);
        count++;
    }
    SW_EACH(sum, &sums.rows)
        add_sample(profile, tracer, recording, &trace_of_stack, sum);
    sw_sample_sums_free(&sums);
    sw_map_free(&trace_of_stack);
    return count;
}

void sw_profile_scale(struct sw_profile *profile, double factor)
{
    SW_EACH(stack, &profile->stacks) {
        stack->value *= factor;
        stack->variance *= factor * factor;
    }
    SW_EACH(part, &profile->parts)
        part->value *= factor;
    profile->total *= factor;
    profile->suppressed *= factor;
    profile->filtered *= factor;
}

void sw_profile_free(struct sw_profile *profile)
{
    free(profile->stacks.items);
    sw_map_free(&profile->by_trace);
    free(profile->parts.items);
    sw_interner_free(&profile->threads);
    free(profile->thread_ids.items);
    sw_map_free(&profile->part_places);
    sw_map_free(&profile->thread_of_tid);
    sw_interner_free(&profile->sources);
    sw_interner_free(&profile->thread_names);
}

double sw_profile_under(const struct sw_profile *profile, const struct sw_function *function)
{
    double sum = 0;
    SW_EACH(stack, &profile->stacks)
        if (sw_trace_find(stack->trace, function) < stack->trace->depth)
            sum += stack->value;
    return sum;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct sw_weighted *a = left;
    const struct sw_weighted *b = right;
    return a->value != b->value ? SW_COMPARE(b->value, a->value)
                                : SW_COMPARE(a->trace->index, b->trace->index);
}

/* Numbers traces by their functions alone. */
static size_t intern_functions(struct sw_interner *seen, const struct sw_trace *trace, size_t from)
{
    size_t count = trace->depth - from;
    size_t *key = sw_alloc(count, sizeof *key);
    for (size_t i = 0; i < count; i++)
        key[i] = trace->frames[from + i].function->index;
    size_t number = sw_intern(seen, key, count * sizeof *key);
    free(key);
    return number;
}

sw_weighted_list sw_profile_top_stacks(const struct sw_profile *profile, bool from_owner)
{
    sw_weighted_list sorted = {0};
    SW_EACH(stack, &profile->stacks)
        *SW_PUSH(&sorted) = *stack;
    SW_SORT(&sorted, heaviest_first);

    struct sw_interner seen = {0};
    size_t merged = 0;
    SW_EACH(stack, &sorted) {
        size_t from = from_owner ? sw_trace_owner_depth(stack->trace) : 0;
        size_t number = intern_functions(&seen, stack->trace, from);
        if (number == merged)
            sorted.items[merged++] = *stack;
        else
            sorted.items[number].value += stack->value;
    }
    sw_interner_free(&seen);
    sorted.count = merged;
    SW_SORT(&sorted, heaviest_first);
    return sorted;
}

struct sw_function_total *sw_profile_functions(const struct sw_profile *profile,
                                               const struct sw_tracer *tracer)
{
    size_t count = tracer->functions.count;
    struct sw_function_total *totals = sw_alloc(count, sizeof *totals);
    size_t *last_stack = sw_alloc(count, sizeof *last_stack);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct sw_trace *trace = profile->stacks.items[i].trace;
        double value = profile->stacks.items[i].value;
        totals[trace->frames->function->index].self += value;
        totals[sw_trace_owner(trace)->function->index].own += value;
        for (size_t depth = 0; depth < trace->depth; depth++) {
            size_t index = trace->frames[depth].function->index;
            if (last_stack[index] == i + 1)
                continue;
            last_stack[index] = i + 1;
            totals[index].total += value;
            totals[index].distance += value * (double)depth;
            if (value > totals[index].heaviest_value) {
                totals[index].heaviest_value = value;
                totals[index].heaviest = trace;
            }
        }
    }
    for (size_t index = 0; index < count; index++) {
        totals[index].function = tracer->functions.items[index];
        if (totals[index].total > 0)
            totals[index].distance /= totals[index].total;
    }
    free(last_stack);
    return totals;
}

static int alphabetically(const void *left, const void *right)
{
    const struct sw_trace *a = ((const struct sw_weighted *)left)->trace;
    const struct sw_trace *b = ((const struct sw_weighted *)right)->trace;
    for (size_t i = 1; i <= a->depth && i <= b->depth; i++) {
        const char *in_a = a->frames[a->depth - i].function->name;
        const char *in_b = b->frames[b->depth - i].function->name;
        int order = in_a == in_b ? 0 : strcmp(in_a, in_b);
        if (order)
            return order;
    }
    return SW_COMPARE(a->depth, b->depth);
}

sw_weighted_list sw_profile_folded_stacks(const struct sw_profile *profile)
{
    sw_weighted_list stacks = sw_profile_top_stacks(profile, false);
    SW_SORT(&stacks, alphabetically);
    return stacks;
}

void sw_profile_write_folded(FILE *out, const struct sw_profile *profile)
{
    sw_weighted_list stacks = sw_profile_folded_stacks(profile);
    SW_EACH(stack, &stacks) {
        for (size_t depth = stack->trace->depth; depth-- > 0;) {
            sw_text_write(out, stack->trace->frames[depth].function->name, SW_TEXT_FOLDED);
            fputc(depth ? ';' : ' ', out);
        }
        fprintf(out, "%.0f\n", stack->value);
    }
    free(stacks.items);
}
