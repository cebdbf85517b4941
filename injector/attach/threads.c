#include "injector/attach/threads.h"

#include <signal.h>
#include <string.h>

#include "agent/abi/sample_labels.h"
#include "agent/core/base/text.h"
#include "agent/watch/inspect/host.h"
#include "analyzers/base/map.h"
#include "injector/attach/modules.h"
#include "injector/attach/recorder.h"
#include "injector/attach/target.h"

#define MEAN_GAP_NS (10 * SW_MILLISECOND)
#define SCAN_GAP_NS (200 * SW_MILLISECOND)

static sw_seen_threads threads;
static struct sw_map by_tid;
static uint64_t look_ns;

static void record_thread(const struct sw_seen_thread *thread, enum sw_thread_change change)
{
    struct sw_thread_row row = {.time_ns = look_ns, .tid = (uint32_t)thread->tid, .change = change};
    memcpy(row.name, thread->name, sizeof row.name);
    sw_record(SW_RECORD_THREADS, 0, NULL, &row, 1);
}

static void read_name(struct sw_seen_thread *thread)
{
    char name[SW_THREAD_NAME_SIZE + 2];
    long length = sw_proc_read_task(thread->tid, "comm", name, sizeof name);
    if (length <= 0)
        return;
    name[SW_MIN(length, SW_THREAD_NAME_SIZE) - 1] = '\0';
    if (strcmp(name, thread->name) == 0)
        return;
    bool renamed = thread->name[0];
    sw_put_text(thread->name, sizeof thread->name, "%s", name);
    record_thread(thread, renamed ? SW_THREAD_RENAMED : SW_THREAD_FOUND);
}

static void record_wall(const struct sw_seen_thread *thread, uint32_t stack, uint64_t ns, uint32_t flags)
{
    if (ns)
        sw_record_sample(SW_EVENT_WALL, (struct sw_sample_row){.time_ns = look_ns,
                                                               .weight = ns,
                                                               .stack = stack,
                                                               .tid = (uint32_t)thread->tid,
                                                               .count = 1,
                                                               .flags = flags});
}

/* A thread that has not run since the last look has the same stack. */
static void look_at(struct sw_seen_thread *thread)
{
    static struct sw_backtrace trace;
    uint64_t cpu_ns = sw_host->thread_cpu_ns(thread->tid);
    struct sw_blocked call = {0};
    bool blocked = sw_thread_activity(thread->tid, &call) == SW_BLOCKED;
    if (blocked && thread->blocked && cpu_ns == thread->cpu_ns &&
        memcmp(&call, &thread->call, sizeof call) == 0)
        return;
    if (!thread->ring_tried && (!blocked || thread->still_since_ns))
        sw_cpu_ring_open(thread); /* rings are scarce, so a thread that never runs gets none */
    read_name(thread);
    thread->awaits_cpu =
        !blocked && (thread->blocked || thread->awaits_cpu) && cpu_ns && cpu_ns == thread->cpu_ns;
    thread->call = call;
    thread->cpu_ns = cpu_ns;
    thread->still_since_ns = sw_now();
    thread->blocked = blocked && sw_blocked_trace_of(thread->tid, NULL, &trace);
    if (thread->blocked)
        thread->stack = sw_record_stack(&trace);
}

static void visit(int tid)
{
    uint64_t *place = sw_map_at(&by_tid, (uint64_t)tid);
    if (!*place) {
        *SW_PUSH(&threads) = (struct sw_seen_thread){.tid = tid, .seen_ns = look_ns};
        *place = threads.count;
    }
    struct sw_seen_thread *thread = &threads.items[*place - 1];
    uint64_t passed_ns = look_ns - thread->seen_ns;
    bool was_still = thread->blocked || thread->awaits_cpu;
    thread->seen_ns = look_ns;
    look_at(thread);
    if (thread->blocked || thread->awaits_cpu) {
        record_wall(thread, thread->stack, passed_ns,
                    SW_LABEL_FLAGS(thread->blocked ? SW_LABEL_BLOCKED : SW_LABEL_RUNNABLE));
        return;
    }
    thread->running_ns += passed_ns;
    if (was_still)
        thread->stack = 0;
}

static void finish_thread(struct sw_seen_thread *thread)
{
    sw_cpu_ring_close(thread);
    record_wall(thread, thread->blocked ? 0 : thread->stack, thread->running_ns,
                SW_LABEL_FLAGS(SW_LABEL_RUNNING));
}

static bool look(void)
{
    look_ns = sw_now();
    sw_target_each_thread(visit);
    size_t kept = 0;
    sw_map_free(&by_tid);
    by_tid = (struct sw_map){0};
    SW_EACH(thread, &threads) {
        sw_cpu_ring_drain(thread);
        if (thread->seen_ns == look_ns) {
            threads.items[kept++] = *thread;
            *sw_map_at(&by_tid, (uint64_t)thread->tid) = kept;
        } else {
            finish_thread(thread);
            record_thread(thread, SW_THREAD_ENDED);
        }
    }
    threads.count = kept;
    return kept;
}

/* The gaps vary, so as not to keep step with a program's own period. Returns false if interrupted. */
static bool rest(void)
{
    static uint64_t seed;
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    struct timespec gap = sw_timespec(MEAN_GAP_NS / 2 + sw_random(&seed) % MEAN_GAP_NS);
    return sigtimedwait(&ending, NULL, &gap) < 0;
}

static void record_counters(uint64_t cpu_ns)
{
    char status[4096];
    sw_proc_read_task(sw_target.reader, "status", status, sizeof status);
    uint64_t values[SW_COUNTER_COUNT] = {[SW_COUNTER_RESIDENT_BYTES] =
                                             sw_number_after(status, "\nVmRSS:", 0) * SW_KIB,
                                         [SW_COUNTER_CPU_NS] = cpu_ns,
                                         [SW_COUNTER_THREADS] = threads.count,
                                         [SW_COUNTER_LOST_SAMPLES] = sw_cpu_samples_lost};
    uint8_t bytes[SW_COUNTER_COUNT * SW_VARINT_MAX];
    size_t size = 0;
    for (size_t i = 0; i < SW_COUNTER_COUNT; i++)
        size += sw_varint_put(bytes + size, values[i]);
    sw_record(SW_RECORD_COUNTERS, 0, NULL, bytes, size);
}

sw_seen_threads sw_sample_threads(uint64_t duration_ns)
{
    clockid_t clock;
    bool has_clock = clock_getcpuclockid(sw_target.pid, &clock) == 0;
    uint64_t began_ns = sw_now(), scanned_ns = 0, first_cpu_ns = has_clock ? sw_clock(clock) : 0;
    uint64_t cpu_ns = first_cpu_ns;
    do {
        if (sw_now() - scanned_ns >= SCAN_GAP_NS) {
            sw_modules_scan();
            record_counters(cpu_ns - first_cpu_ns);
            scanned_ns = sw_now();
        }
        uint64_t so_far_ns = has_clock ? sw_clock(clock) : 0;
        cpu_ns = SW_MAX(cpu_ns, so_far_ns);
    } while (look() && look_ns - began_ns < duration_ns && rest());
    SW_EACH(thread, &threads)
        finish_thread(thread);
    record_counters(cpu_ns - first_cpu_ns);
    if (!threads.count)
        sw_record_note(SW_NOTE_FEATURE_OFF, "the process ended meanwhile, so there is no thread dump");
    return threads;
}
