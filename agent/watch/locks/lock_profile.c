#include "agent/watch/locks/lock_profile.h"

#include <string.h>

#include "agent/core/base/sort.h"
#include "agent/core/locks/lock_samples.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/locks/waits.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/writer.h"

#define MERGE_FROM 1024U
#define MAX_THREAD_SUMS 16384U
#define MAX_SUMS (65536U + 2 * MAX_THREAD_SUMS)
#define ROWS_A_RECORD 4096U
#define MAX_EXACT_FLOAT (1U << 24)

struct ledger {
    struct sw_vector sums;
    size_t merged; /* how many there were after the last merge */
};

static struct ledger profile, evidence;

uint64_t sw_lock_wait_in_progress(struct sw_thread *thread, struct sw_call *call)
{
    uint64_t tag = __atomic_load_n(&thread->call.tag, __ATOMIC_ACQUIRE);
    if (!SW_IS_LOCK_WAIT(SW_CALL_KIND(tag)) || !sw_thread_running(thread))
        return 0;
    uint64_t began_ns = SW_PEEK(thread->wait_began_ns);
    *call = thread->call;
    atomic_thread_fence(memory_order_acquire);
    return SW_PEEK(thread->call.tag) == tag && sw_still_in_call(&call->caller) ? began_ns : 0;
}

uint64_t sw_lock_time_waited(struct sw_thread *thread, uint64_t now)
{
    struct sw_call call;
    uint64_t ended = __atomic_load_n(&thread->totals.lock_wait_ns, __ATOMIC_ACQUIRE);
    uint64_t began_ns = sw_lock_wait_in_progress(thread, &call);
    return began_ns && began_ns < now ? ended + now - began_ns : SW_PEEK(thread->totals.lock_wait_ns);
}

static bool by_key(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct sw_lock_key)) < 0;
}

static size_t merge(struct ledger *ledger)
{
    struct sw_lock_sum *sums = SW_VECTOR_ITEMS(&ledger->sums, struct sw_lock_sum);
    size_t count = SW_VECTOR_COUNT(&ledger->sums, struct sw_lock_sum), kept = 0;
    sw_sort_in_place(sums, count, sizeof *sums, by_key);
    for (size_t i = 0; i < count; i++) {
        if (!kept || by_key(&sums[kept - 1], &sums[i])) {
            sums[kept++] = sums[i];
            continue;
        }
        struct sw_lock_sum *into = &sums[kept - 1];
        into->count += sums[i].count;
        into->ns += sums[i].ns;
        into->early_ns += sums[i].early_ns;
        into->worst_ns = SW_MAX(into->worst_ns, sums[i].worst_ns);
    }
    ledger->sums.size = kept * sizeof *sums;
    return ledger->merged = kept;
}

static void enter(struct ledger *ledger, const struct sw_lock_sum *sum)
{
    if (SW_VECTOR_COUNT(&ledger->sums, struct sw_lock_sum) >= 2 * ledger->merged + MERGE_FROM)
        merge(ledger);
    struct sw_lock_sum *added =
        ledger->merged < MAX_SUMS ? SW_VECTOR_ADD(&ledger->sums, struct sw_lock_sum) : NULL;
    if (!added) {
        sw_agent.lost_samples += SW_MAX(sum->count, 1);
        return;
    }
    *added = *sum;
    if (ledger != &profile || ledger->merged >= MAX_THREAD_SUMS)
        added->key.tid = 0;
}

static void clear(struct ledger *ledger)
{
    sw_vector_free(&ledger->sums);
    *ledger = (struct ledger){0};
}

static bool is_profiled(void)
{
    return sw_profiling(SW_EVENT_LOCK);
}

static uint32_t settled(uint32_t stack)
{
    if (stack && !sw_stack_settled(stack))
        sw_messages_collect();
    return sw_stack_settled(stack);
}

void sw_lock_evidence_add(const struct sw_lock_sum *sum)
{
    struct sw_lock_sum copy = *sum;
    copy.key.taken = settled(copy.key.taken);
    if (sw_lock_capture_began())
        enter(&evidence, &copy);
}

static void take(struct sw_lock_sum *sum)
{
    sum->key.stack = settled(sum->key.stack);
    sw_lock_evidence_add(sum);
    sum->key.band = 0;
    if (is_profiled() && sum->key.what == SW_LOCK_WAITED)
        enter(&profile, sum);
}

static void begin(void)
{
    profile = evidence = (struct ledger){0};
}

void sw_lock_profile_collect(bool all)
{
    if (sw_lock_tallying || all)
        sw_lock_tally_drain(take, all);
}

static void enter_waits_in_progress(struct ledger *ledger, uint64_t now)
{
    static struct sw_backtrace trace;
    SW_EACH_THREAD(thread) {
        struct sw_call call;
        uint64_t began_ns = sw_lock_wait_in_progress(thread, &call);
        if (!began_ns || began_ns >= now)
            continue;
        sw_wait_trace(thread, &(struct sw_wait){.caller = call.caller}, &trace);
        if (SW_PEEK(thread->call.tag) != call.tag)
            continue;
        uint32_t stack = sw_stack_intern(trace.frames, trace.count, trace.flags);
        struct sw_lock_sum sum =
            sw_lock_sum_of_wait(call.object, SW_CALL_KIND(call.tag), stack, began_ns, now);
        sum.key.tid = (uint32_t)thread->tid;
        enter(ledger, &sum);
    }
}

static void write_as_samples(struct sw_lock_sum sum, uint64_t now)
{
    struct sw_sample_row sample = {.time_ns = now,
                                   .stack = sw_write_interned_stack(sum.key.stack),
                                   .tid = sum.key.tid,
                                   .object = sw_write_object(sum.key.lock)};
    while (sum.count) {
        uint64_t count = SW_MIN(sum.count, MAX_EXACT_FLOAT);
        sample.count = (float)count;
        sample.weight = count == sum.count ? sum.ns : sum.ns / sum.count * count;
        sw_write_sample(SW_EVENT_LOCK, &sample);
        sum.count -= count;
        sum.ns -= sample.weight;
    }
}

static void update(bool last)
{
    if (!is_profiled())
        return;
    uint64_t now = sw_now();
    sw_lock_profile_collect(last);
    if (last)
        enter_waits_in_progress(&profile, now);
    size_t count = merge(&profile);
    for (size_t i = 0; i < count; i++) {
        write_as_samples(SW_VECTOR_ITEMS(&profile.sums, struct sw_lock_sum)[i], now);
        if (sw_writer_full())
            sw_writer_flush();
    }
    clear(&profile);
}

static void write_samples(void)
{
    static struct sw_lock_sample samples[SW_MAX_LOCK_SAMPLES];
    static struct sw_lock_sample_row rows[SW_MAX_LOCK_SAMPLES];
    size_t row_count = 0;
    for (size_t i = 0, count = sw_lock_samples_take(samples); i < count; i++) {
        uint32_t stack = sw_write_interned_stack(settled(samples[i].stack));
        struct sw_lock_sample_row *row = rows;
        while (row < rows + row_count && row->stack != stack)
            row++;
        if (row == rows + row_count)
            rows[row_count++] = (struct sw_lock_sample_row){.stack = stack};
        row->count += (float)samples[i].stands_for_ns / (float)samples[i].waited_ns;
        row->ns += samples[i].stands_for_ns;
    }
    if (row_count)
        sw_write_record(SW_RECORD_LOCK_SAMPLES, 0, NULL, rows, row_count);
}

bool sw_lock_evidence_begin(uint64_t now)
{
    sw_lock_profile_collect(true);
    return sw_lock_capture_begin(now);
}

uint64_t sw_lock_evidence_complete(uint64_t now)
{
    sw_lock_profile_collect(true);
    enter_waits_in_progress(&evidence, now);
    uint64_t waited = 0, excused = 0;
    for (size_t i = 0, count = merge(&evidence); i < count; i++) {
        const struct sw_lock_sum *sum = &SW_VECTOR_ITEMS(&evidence.sums, struct sw_lock_sum)[i];
        if (sum->key.what == SW_LOCK_WAITED)
            waited += sum->ns - sum->early_ns;
        else if (sum->key.what == SW_LOCK_SEEN && sum->key.detail == SW_HOLDER_EXCUSED)
            excused += sum->ns;
    }
    return waited > excused ? waited - excused : 0;
}

/* Returns how many rows it made. */
static size_t make_rows(const struct sw_lock_sum *sum, struct sw_contention_row rows[2])
{
    const struct sw_lock_key *key = &sum->key;
    rows[0] = (struct sw_contention_row){.stack = sw_write_interned_stack(key->stack),
                                         .what = key->what,
                                         .detail = key->detail,
                                         .object = sw_write_object(key->lock),
                                         .count = sum->count,
                                         .ns = sum->ns - sum->early_ns,
                                         .mean_ns = sum->ns / SW_MAX(sum->count, 1),
                                         .worst_ns = sum->worst_ns};
    if (!key->taken && !key->taken_pc)
        return 1;
    rows[1] = (struct sw_contention_row){.what = SW_LOCK_TAKEN, .object = rows[0].object};
    if (key->taken) {
        rows[1].stack = sw_write_interned_stack(key->taken);
    } else {
        uint64_t frame = sw_module_frame(key->taken_pc - 1);
        rows[1].stack = sw_write_stack(&frame, 1, SW_STACK_CUT);
        rows[1].flags = SW_TAKEN_CALLER_ONLY;
    }
    return 2;
}

void sw_lock_evidence_end(uint32_t incident)
{
    static struct sw_contention_row rows[ROWS_A_RECORD];
    sw_lock_capture_end();
    size_t count = incident ? SW_VECTOR_COUNT(&evidence.sums, struct sw_lock_sum) : 0, made = 0;
    for (size_t i = 0; i < count; i++) {
        made += make_rows(&SW_VECTOR_ITEMS(&evidence.sums, struct sw_lock_sum)[i], rows + made);
        if (made + 2 > ROWS_A_RECORD || i + 1 == count) {
            sw_write_record(SW_RECORD_CONTENTION, incident, NULL, rows, made);
            made = 0;
        }
    }
    clear(&evidence);
}

static void tell_hooks(void)
{
    if (!sw_lock_capture_began())
        sw_lock_capture_end();
}

const char *sw_lock_profile_start(const struct sw_capture_request *request)
{
    /* A contention capture that is under way needs the whole of each wait. */
    SW_POKE(sw_lock_waits_from_ns, request && !sw_lock_capture_began() ? sw_now() : 0);
    tell_hooks();
    return sw_lock_tallying ? NULL : "there is no memory for the sums of waits";
}

void sw_lock_profile_flush(bool last)
{
    sw_lock_profile_collect(true);
    update(last);
}

void sw_lock_profile_stop(void)
{
    SW_POKE(sw_lock_waits_from_ns, 0);
    tell_hooks();
}

static void look(const struct sw_watcher_tick *tick)
{
    (void)tick;
    sw_lock_profile_collect(false);
    write_samples();
}

const struct sw_feature sw_feature_lock_waits = {.begin = begin, .look = look};

static void reset(void)
{
    sw_lock_tally_reset();
    sw_lock_samples_reset();
}

static void interval(const struct sw_watcher_tick *tick)
{
    update(tick->last);
}

static void end(const struct sw_watcher_tick *tick)
{
    (void)tick;
    write_samples();
}

const struct sw_feature sw_feature_lock_profile = {.reset = reset, .interval = interval, .end = end};
