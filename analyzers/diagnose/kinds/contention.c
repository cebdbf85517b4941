/* Threads wait for locks: which locks, who holds them meanwhile, and what the holders are doing. */
#include <stdlib.h>

#include "analyzers/diagnose/contended.h"
#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/waits.h"

#define LOCKS_SHOWN 4
#define STACKS_SHOWN 3
#define MAX_LISTED 20
#define WORTH_A_LINE 0.05
#define WORTH_THE_HEADLINE 0.4

static const struct {
    const char *name, *words;
} activities[SW_HOLDER_EXCUSED] = {
    [SW_HOLDER_RUNS] = {"running", "runs (or waits for a CPU)"},
    [SW_HOLDER_SLEEPS] = {"sleep", "sleeps"},
    [SW_HOLDER_DOES_IO] = {"io", "does I/O"},
    [SW_HOLDER_AWAITS_INPUT] = {"input", "waits for input (I/O)"},
    [SW_HOLDER_AWAITS_LOCK] = {"lock", "waits for another lock"},
    [SW_HOLDER_AWAITS_THREAD] = {"thread", "waits for another thread"},
    [SW_HOLDER_IS_BLOCKED] = {"blocked", "is blocked in the kernel"},
};

/* The heaviest stack that is known, or NULL. */
static const struct sw_trace *usual_place(const struct sw_profile *profile)
{
    sw_weighted_list top = sw_profile_top_stacks(profile, false);
    const struct sw_trace *found = NULL;
    SW_EACH(stack, &top)
        if (!found && !stack->trace->frames->function->placeholder)
            found = stack->trace;
    free(top.items);
    return found;
}

/* Raw text to free: ", and sleeps under it in flush (log.c:20)", or nothing. */
static char *blocking_clause(const struct sw_contended_lock *lock, const struct sw_function *holder)
{
    for (size_t activity = SW_HOLDER_SLEEPS; activity < SW_HOLDER_EXCUSED; activity++) {
        const struct sw_profile *doing = &lock->doing[activity];
        const struct sw_trace *trace = usual_place(doing);
        if (!trace || doing->total < WORTH_THE_HEADLINE * lock->seen_ns ||
            sw_profile_under(doing, holder) <= 0)
            continue;
        struct sw_blame by_holder = sw_blame_on(doing, holder);
        trace = by_holder.trace;
        SW_AUTO_FREE char *place = sw_trace_place(trace, sw_trace_owner_depth(trace));
        return sw_format(", and %s under it in %s", activities[activity].words, place);
    }
    return sw_copy_text("");
}

static void summarise(struct sw_diagnosis *diagnosis, const sw_contended_locks *locks, double waited)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    const struct sw_blame *blame = &diagnosis->blame;
    struct sw_words rate = sw_format_duration(head->value);
    const struct sw_contended_lock *main_lock = NULL;
    double heaviest = 0;
    SW_EACH(lock, locks) {
        double charged = blame->function ? sw_profile_under(&lock->holders, blame->function) : 0;
        if (charged > heaviest) {
            heaviest = charged;
            main_lock = lock;
        }
    }
    if (!main_lock) {
        diagnosis->summary =
            sw_format("threads wait %s a second for locks, but no holder was seen", rate.text);
        return;
    }
    /* The share is the capture's, so the rate beside it must be too. */
    if (head->captured_ns > head->tripped_ns)
        rate = sw_format_duration(waited * 1e9 / (double)(head->captured_ns - head->tripped_ns));
    SW_AUTO_FREE char *place = sw_blame_place(blame);
    SW_AUTO_FREE char *name = sw_lock_name(diagnosis, main_lock->object);
    SW_AUTO_FREE char *clause = blocking_clause(main_lock, blame->function);
    diagnosis->summary = sw_format("%s holds %s %s%s; it causes %s of the %s that threads wait each second",
                                   place, sw_wait_words(main_lock->wait_kind).lock_type, name, clause,
                                   sw_format_percent(blame->share).text, rate.text);
}

static json_t *stack_json(const struct sw_trace *trace, double value, double whole)
{
    json_t *row = json_object();
    sw_json_set_number(row, "value", value);
    sw_json_set_number(row, "share", value / whole);
    json_object_set_new(row, "stack", trace ? sw_trace_json(trace) : json_array());
    return row;
}

/* `shown_in` is NULL for a lock that only report.json lists. */
static void describe_stacks(struct sw_diagnosis *shown_in, json_t *rows, const char *label,
                            const struct sw_profile *profile)
{
    sw_weighted_list top = sw_profile_top_stacks(profile, true);
    for (size_t i = 0; i < top.count && i < MAX_LISTED; i++) {
        double share = top.items[i].value / profile->total;
        json_array_append_new(rows, stack_json(top.items[i].trace, top.items[i].value, profile->total));
        if (!shown_in || i >= STACKS_SHOWN || (i && share < WORTH_A_LINE / 10))
            continue;
        SW_AUTO_FREE char *stack = sw_trace_own_text(top.items[i].trace, SW_FRAMES_SHOWN);
        sw_add_row(shown_in, "%-10s %5s  %s", i ? "" : label, sw_format_percent(share).text, stack);
    }
    free(top.items);
}

static void describe_activities(struct sw_diagnosis *shown_in, json_t *rows,
                                const struct sw_contended_lock *lock)
{
    for (size_t activity = 0; activity < SW_HOLDER_EXCUSED; activity++) {
        double ns = lock->doing[activity].total;
        if (!(ns > WORTH_A_LINE * lock->seen_ns))
            continue;
        const struct sw_trace *trace = usual_place(&lock->doing[activity]);
        json_t *row = stack_json(trace, ns, lock->seen_ns);
        sw_json_set_text(row, "activity", activities[activity].name);
        json_array_append_new(rows, row);
        SW_AUTO_FREE char *stack = trace ? sw_trace_text(trace, 0, SW_FRAMES_SHOWN) : sw_copy_text("");
        if (shown_in)
            sw_add_row(shown_in, "the holder %s for about %s of the waiting%s%s", activities[activity].words,
                       sw_format_percent(ns / lock->seen_ns).text, trace ? ", in  " : "", stack);
    }
}

static void describe_lock(struct sw_diagnosis *diagnosis, const struct sw_contended_lock *lock, bool is_shown)
{
    struct sw_diagnosis *shown_in = is_shown ? diagnosis : NULL;
    SW_AUTO_FREE char *name = sw_lock_name(diagnosis, lock->object);
    json_t *row = sw_json_append_object(sw_json_array_at(diagnosis->details, "locks"));
    sw_json_set_text(row, "name", name);
    sw_json_set_text(row, "type", sw_wait_words(lock->wait_kind).lock_type);
    sw_json_set_number(row, "waits", lock->waits);
    sw_json_set_number(row, "total_wait_ns", lock->waiters.total);
    sw_json_set_number(row, "median_wait_ns", lock->median_ns);
    sw_json_set_number(row, "worst_wait_ns", lock->worst_ns);
    if (shown_in)
        sw_add_heading(diagnosis, "%s %s: %s wait%s, total %s, median about %s, worst %s",
                       sw_wait_words(lock->wait_kind).lock_type, name, sw_format_count(lock->waits).text,
                       lock->waits == 1 ? "" : "s", sw_format_duration(lock->waiters.total).text,
                       sw_format_duration(lock->median_ns).text, sw_format_duration(lock->worst_ns).text);
    describe_stacks(shown_in, sw_json_array_at(row, "holders"), "held by", &lock->holders);
    describe_stacks(shown_in, sw_json_array_at(row, "waiters"), "waited in", &lock->waiters);
    describe_activities(shown_in, sw_json_array_at(row, "holder_activity"), lock);
    if (shown_in && lock->releases == 0 && lock->holders.total > 0)
        sw_add_row(shown_in,
                   "it was not released during the capture; that is harmless only if it is meant to "
                   "keep idle threads parked");
}

void sw_diagnose_contention(struct sw_diagnosis *diagnosis)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    struct sw_profile *holders = &diagnosis->profile;
    sw_contended_locks locks = sw_contended_read(diagnosis);
    diagnosis->title = "LOCK CONTENTION";
    holders->unit = SW_UNIT_NS;
    double waited = 0;
    SW_EACH(lock, &locks) {
        waited += lock->waiters.total;
        holders->suppressed += lock->holders.suppressed;
        SW_EACH(stack, &lock->holders.stacks)
            sw_profile_add(holders, stack->trace, stack->value);
    }
    /* The heaviest holder, and never a caller that several holders have in common. */
    SW_AUTO_FREE struct sw_function_total *totals = sw_profile_functions(holders, &diagnosis->tracer);
    const struct sw_function_total *heaviest = NULL;
    for (size_t i = 0; i < diagnosis->tracer.functions.count; i++)
        if (!totals[i].function->placeholder && totals[i].own > (heaviest ? heaviest->own : 0))
            heaviest = &totals[i];
    diagnosis->blame = sw_blame_on(holders, heaviest ? heaviest->function : NULL);
    summarise(diagnosis, &locks, waited);

    /* The holder's callees are left out: they only show how it took the lock. */
    sw_add_blamed_stack(diagnosis, "holder");
    sw_add_fact(diagnosis, "evidence",
                "%s of waiting for %zu lock%s in %s, of which %s is charged to holders",
                sw_format_duration(waited).text, locks.count, sw_plural(locks.count),
                sw_format_duration((double)head->captured_ns - (double)head->tripped_ns).text,
                sw_format_duration(holders->total).text);
    for (size_t i = 0; i < locks.count && i < MAX_LISTED; i++)
        describe_lock(diagnosis, &locks.items[i], i < LOCKS_SHOWN);
    sw_add_counters(diagnosis);
    sw_contended_free(&locks);
}
