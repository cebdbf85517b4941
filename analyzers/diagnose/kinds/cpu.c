/* A CPU spike: which threads and functions use the time, and which of them did not before. */
#include <stdlib.h>

#include "analyzers/diagnose/baseline.h"
#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/spin.h"
#include "analyzers/diagnose/unsampled.h"

#define THREADS_SHOWN 8
#define RISES_SHOWN 5
#define MIN_RISE 0.05   /* of the spike */
#define MIN_EXCESS 0.25 /* with less of the spike new, all of it is weighed */

struct hot_thread {
    uint32_t tid;
    struct sw_words name;
    double sampled_ns; /* over the whole spike */
    double blamed_ns;  /* the part of that in the blamed function */
    double exact_ns;   /* in the capture; negative if unknown */
};

struct spike {
    double ns; /* how long it has lasted */
    size_t samples;
    struct sw_baseline baseline;
    struct sw_function_total *now, *before;
    SW_ARRAY(struct hot_thread) threads;
};

static double span(uint64_t from_ns, uint64_t to_ns)
{
    return to_ns > from_ns ? (double)(to_ns - from_ns) : 1;
}

static void weigh(struct sw_diagnosis *diagnosis, struct spike *spike)
{
    const struct sw_recording *recording = diagnosis->recording;
    const struct sw_incident_head *head = &diagnosis->incident->head;
    diagnosis->profile.unit = SW_UNIT_NS;
    spike->ns = span(head->began_ns, head->captured_ns);
    spike->samples = sw_profile_add_samples(&diagnosis->profile, &diagnosis->tracer, recording, SW_EVENT_CPU,
                                            head->began_ns, head->captured_ns);
}

static void compare_with_calm(struct sw_diagnosis *diagnosis, struct spike *spike, uint64_t until_ns)
{
    sw_profile_free(&spike->baseline.profile);
    free(spike->now);
    free(spike->before);
    spike->baseline = sw_baseline_read(diagnosis, SW_EVENT_CPU, until_ns, 0);
    spike->now = sw_profile_functions(&diagnosis->profile, &diagnosis->tracer);
    spike->before = sw_profile_functions(&spike->baseline.profile, &diagnosis->tracer);
}

/* The cores that `ns` of the baseline's samples stand for. */
static double use_before(const struct spike *spike, double ns)
{
    return spike->baseline.ns > 0 ? ns / spike->baseline.ns : 0;
}

/* Work that went on just as hard before the spike did not cause it. */
static const struct sw_function *choose_among_the_new(const struct sw_diagnosis *diagnosis,
                                                      const struct spike *spike)
{
    struct sw_profile excess = {0};
    SW_EACH(stack, &diagnosis->profile.stacks) {
        size_t owner = sw_trace_owner(stack->trace)->function->index;
        double usual = use_before(spike, spike->before[owner].own) / (spike->now[owner].own / spike->ns);
        sw_profile_add(&excess, stack->trace, stack->value * (1 - usual));
    }
    bool is_enough = excess.total >= MIN_EXCESS * diagnosis->profile.total;
    const struct sw_function *function =
        sw_blame_choose(is_enough ? &excess : &diagnosis->profile, &diagnosis->tracer);
    sw_profile_free(&excess);
    return function;
}

static struct hot_thread *thread_of(struct spike *spike, struct sw_map *by_tid,
                                    const struct sw_recording *recording, uint32_t tid, const char *name)
{
    uint64_t *place = sw_map_at(by_tid, tid);
    if (!*place) {
        *SW_PUSH(&spike->threads) = (struct hot_thread){tid, sw_thread_name(recording, tid, name), 0, 0, -1};
        *place = spike->threads.count;
    }
    return &spike->threads.items[*place - 1];
}

static int hottest_first(const void *left, const void *right)
{
    const struct hot_thread *a = left;
    const struct hot_thread *b = right;
    if (a->sampled_ns != b->sampled_ns)
        return SW_COMPARE(b->sampled_ns, a->sampled_ns);
    return a->exact_ns != b->exact_ns ? SW_COMPARE(b->exact_ns, a->exact_ns) : SW_COMPARE(a->tid, b->tid);
}

static void find_threads(struct sw_diagnosis *diagnosis, struct spike *spike)
{
    const struct sw_recording *recording = diagnosis->recording;
    const struct sw_incident_head *head = &diagnosis->incident->head;
    const struct sw_evidence *states = sw_diagnosis_evidence(diagnosis, SW_RECORD_THREAD_STATES);
    struct sw_map by_tid = {0};
    for (size_t i = 0; states && i < states->row_count; i++) {
        const struct sw_thread_state_row *row = (const struct sw_thread_state_row *)states->rows + i;
        thread_of(spike, &by_tid, recording, row->tid, row->name)->exact_ns = (double)row->cpu_ns;
    }
    SW_EACH(sample, &recording->samples[SW_EVENT_CPU]) {
        if (sample->time_ns < head->began_ns || sample->time_ns > head->captured_ns)
            continue;
        struct hot_thread *thread = thread_of(spike, &by_tid, recording, sample->tid, NULL);
        thread->sampled_ns += (double)sample->weight;
        thread->blamed_ns += sw_sample_is_blamed(diagnosis, sample) ? (double)sample->weight : 0;
    }
    sw_map_free(&by_tid);
    SW_SORT(&spike->threads, hottest_first);
}

static void summarise(struct sw_diagnosis *diagnosis)
{
    const struct sw_blame *blame = &diagnosis->blame;
    struct sw_words use = sw_format_percent(diagnosis->incident->head.value / 1e9);
    if (!blame->function) {
        diagnosis->summary =
            sw_format("the program uses %s of a core, but no stack could be sampled", use.text);
        return;
    }
    SW_AUTO_FREE char *place = sw_blame_place(blame);
    diagnosis->summary = sw_format("%s takes about %s of the CPU time, with the program at %s of a core",
                                   place, sw_format_percent(blame->share).text, use.text);
}

/* The thread that runs the blamed function most, which need not be the hottest. */
static void add_thread(struct sw_diagnosis *diagnosis, const struct spike *spike)
{
    if (!spike->threads.count || !(diagnosis->profile.total > 0))
        return;
    const struct hot_thread *chosen = spike->threads.items;
    size_t runners = 0;
    double blamed_ns = 0;
    SW_EACH(thread, &spike->threads) {
        chosen = thread->blamed_ns > chosen->blamed_ns ? thread : chosen;
        runners += thread->blamed_ns > 0;
        blamed_ns += thread->blamed_ns;
    }
    struct sw_row *row = sw_add_fact(diagnosis, "thread", "%s has %s of the samples",
                                     sw_thread_label(chosen->name.text, chosen->tid, SW_LABEL_IN_PROSE).text,
                                     sw_format_percent(chosen->sampled_ns / diagnosis->profile.total).text);
    if (chosen->blamed_ns < blamed_ns * 0.75)
        sw_extend_row(row, "; it is one of %zu threads seen in %s", runners, diagnosis->blame.function->name);
}

static void add_facts(struct sw_diagnosis *diagnosis, const struct spike *spike)
{
    sw_add_blame(diagnosis);
    add_thread(diagnosis, spike);
    sw_add_spin(diagnosis);
    sw_add_unsampled(diagnosis, diagnosis->incident->head.began_ns);
    sw_add_fact(diagnosis, "evidence", "%s samples over %s, by %s; shares are estimates",
                sw_format_count((double)spike->samples).text, sw_format_duration(spike->ns).text,
                diagnosis->incident->head.flags & SW_INCIDENT_BY_PERF ? "perf events" : "thread timers");
    sw_json_set_number(diagnosis->details, "samples", (double)spike->samples);
    sw_json_set_number(diagnosis->details, "seconds", spike->ns / 1e9);
    sw_json_set_text(diagnosis->details, "timer",
                     diagnosis->incident->head.flags & SW_INCIDENT_BY_PERF ? "perf" : "thread");
}

static void describe_threads(struct sw_diagnosis *diagnosis, const struct spike *spike)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    double capture_ns = span(head->tripped_ns, head->captured_ns);
    json_t *rows = sw_json_array_at(diagnosis->details, "threads");
    sw_add_heading(diagnosis, "Hot threads");
    SW_EACH(thread, &spike->threads) {
        double share = diagnosis->profile.total > 0 ? thread->sampled_ns / diagnosis->profile.total : 0;
        if (share == 0 && thread->exact_ns < capture_ns / 100)
            continue;
        json_t *row = sw_json_append_object(rows);
        sw_json_set_text(row, "thread", thread->name.text);
        sw_json_set_number(row, "tid", thread->tid);
        sw_json_set_number(row, "share", share);
        json_object_set_new(row, "cpu_ns",
                            thread->exact_ns < 0 ? json_null() : sw_json_number(thread->exact_ns));
        if (json_array_size(rows) > THREADS_SHOWN)
            continue;
        SW_AUTO_FREE char *exact = thread->exact_ns < 0
                                       ? sw_copy_text("")
                                       : sw_format(", %s of a core during the capture",
                                                   sw_format_percent(thread->exact_ns / capture_ns).text);
        sw_add_row(diagnosis, "%5s  %s%s", sw_format_percent(share).text,
                   sw_thread_label(thread->name.text, thread->tid, SW_LABEL_IN_PROSE).text, exact);
    }
    if (json_array_size(rows) > THREADS_SHOWN)
        sw_add_row(diagnosis, "       and %zu more", json_array_size(rows) - THREADS_SHOWN);
}

struct rise {
    const struct sw_function *function;
    double before, now; /* in cores, with what it calls */
};

static int steepest_first(const void *left, const void *right)
{
    const struct rise *a = left;
    const struct rise *b = right;
    int order = SW_COMPARE(b->now - b->before, a->now - a->before);
    return order ? order : SW_COMPARE(a->function->index, b->function->index);
}

static void describe_rise(struct sw_diagnosis *diagnosis, const struct rise *rise)
{
    struct sw_blame place = sw_blame_on(&diagnosis->profile, rise->function);
    SW_AUTO_FREE char *name = sw_trace_place(place.trace, place.depth);
    sw_add_row(diagnosis, "%6s  %5s  %s", rise->before > 0 ? sw_format_percent(rise->before).text : "unseen",
               sw_format_percent(rise->now).text, name);
    json_t *row = sw_frame_json(&place.trace->frames[place.depth]);
    sw_json_set_number(row, "cores_before", rise->before);
    sw_json_set_number(row, "cores", rise->now);
    json_array_append_new(sw_json_array_at(diagnosis->details, "new"), row);
}

static void describe_what_is_new(struct sw_diagnosis *diagnosis, const struct spike *spike)
{
    sw_json_array_at(diagnosis->details, "new");
    if (spike->baseline.ns == 0) {
        sw_add_note(diagnosis, "The program was busy from its start, so there is no calm to compare with.");
        return;
    }
    double smallest = MIN_RISE * diagnosis->profile.total / spike->ns;
    SW_ARRAY(struct rise) rises = {0};
    for (size_t i = 0; i < diagnosis->tracer.functions.count; i++) {
        const struct sw_function_total *now = &spike->now[i];
        struct rise rise = {now->function, use_before(spike, spike->before[i].total), now->total / spike->ns};
        double own_rise = now->own / spike->ns - use_before(spike, spike->before[i].own);
        if (rise.now - rise.before > smallest &&
            (own_rise > smallest || now->function == diagnosis->blame.function))
            *SW_PUSH(&rises) = rise;
    }
    SW_SORT(&rises, steepest_first);
    sw_add_heading(diagnosis, "What is new, compared with the %s before (percent of a core)",
                   sw_format_duration(spike->baseline.ns).text);
    sw_add_row(diagnosis, rises.count ? "before    now" : "no one function uses much more than it did");
    for (size_t i = 0; i < rises.count && i < RISES_SHOWN; i++)
        describe_rise(diagnosis, &rises.items[i]);
    free(rises.items);
}

void sw_diagnose_cpu(struct sw_diagnosis *diagnosis)
{
    struct spike spike = {0};
    diagnosis->title = "CPU SPIKE";
    weigh(diagnosis, &spike);
    compare_with_calm(diagnosis, &spike, diagnosis->incident->head.began_ns);
    diagnosis->blame = sw_blame_on(&diagnosis->profile, choose_among_the_new(diagnosis, &spike));
    compare_with_calm(diagnosis, &spike, sw_blamed_onset(diagnosis, SW_EVENT_CPU, spike.ns));
    find_threads(diagnosis, &spike);
    summarise(diagnosis);

    add_facts(diagnosis, &spike);
    describe_threads(diagnosis, &spike);
    if (diagnosis->profile.total > 0) {
        sw_add_top_functions(diagnosis);
        describe_what_is_new(diagnosis, &spike);
        sw_add_top_stacks(diagnosis);
    }
    sw_add_counters(diagnosis);
    sw_add_baseline(diagnosis, spike.baseline, spike.ns);

    free(spike.threads.items);
    free(spike.now);
    free(spike.before);
}
