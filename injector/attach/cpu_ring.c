/* CPU samples of another process's thread. The kernel copies its registers and stack; no signal is sent. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/abi/sample_labels.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/inspect/perf_records.h"
#include "injector/attach/recorder.h"
#include "injector/attach/target.h"
#include "injector/attach/threads.h"

#define PERIOD_NS (5 * SW_MILLISECOND)
#define COPY_SIZE (31 * SW_KIB)
#define MAX_RING_SIZE SW_MIB
#define MIN_RING (128 * SW_KIB)

/* Followed by the user state. */
struct sample {
    struct perf_event_header header;
    uint64_t time_ns;
};

uint64_t sw_cpu_samples_lost;

static int open_event(int tid)
{
    static bool user_only;
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = sw_perf_register_mask(),
        .sample_stack_user = COPY_SIZE,
        .exclude_kernel = user_only,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    long fd = SW_SYSCALL(perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd != -EACCES || user_only)
        return (int)fd;
    event.exclude_kernel = 1;
    fd = SW_SYSCALL(perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    user_only = fd >= 0;
    if (user_only)
        sw_record_note(SW_NOTE_FEATURE_OFF,
                       "the CPU profile lacks time in system calls; for that, run as root or "
                       "`sysctl kernel.perf_event_paranoid=1`");
    return (int)fd;
}

static void explain(int error)
{
    static bool said;
    if (said || error == ESRCH)
        return;
    said = true;
    if (error == ENOMEM)
        sw_record_note(SW_NOTE_FEATURE_OFF,
                       "some running threads have no CPU samples and no stacks, for lack of "
                       "locked memory; raise `ulimit -l` or kernel.perf_event_mlock_kb");
    else
        sw_record_note(
            SW_NOTE_FEATURE_OFF,
            "running threads have no CPU samples and no stacks: perf_event_open: %s, and "
            "kernel.perf_event_paranoid is %ld; it must be 2 or less and no sandbox may forbid the call, "
            "or else start the program under selfwatch",
            strerror(error), sw_kernel_setting("perf_event_paranoid"));
}

void sw_cpu_ring_open(struct sw_seen_thread *thread)
{
    thread->ring_tried = true;
    int fd = open_event(thread->tid);
    if (fd < 0) {
        explain(-fd);
        return;
    }
    for (size_t size = MAX_RING_SIZE; !thread->ring && size >= MIN_RING; size /= 2) {
        void *ring = mmap(NULL, SW_PAGE_SIZE + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        thread->ring = ring == MAP_FAILED ? NULL : ring;
    }
    close(fd); /* the mapping keeps the event, until this process unmaps it or dies */
    if (!thread->ring)
        explain(ENOMEM);
}

static void take_sample(void *context, uint64_t position)
{
    static struct sw_backtrace trace;
    struct sw_seen_thread *thread = context;
    struct sample sample;
    sw_perf_read(thread->ring, position, &sample, sizeof sample);
    if (!sw_perf_unwind(thread->ring, position + sizeof sample, sw_unloads, &trace))
        return;
    struct sw_sample_row row = {.time_ns = sample.time_ns,
                                .weight = PERIOD_NS,
                                .stack = sw_record_stack(&trace),
                                .tid = (uint32_t)thread->tid,
                                .count = 1};
    sw_record_sample(SW_EVENT_CPU, row);
    if (!thread->blocked)
        thread->stack = row.stack;
    row.weight = thread->running_ns;
    row.flags = SW_LABEL_FLAGS(SW_LABEL_RUNNING);
    thread->running_ns = 0;
    if (row.weight)
        sw_record_sample(SW_EVENT_WALL, row);
}

static void count_lost(void *thread, uint64_t count)
{
    (void)thread;
    sw_cpu_samples_lost += count;
}

void sw_cpu_ring_drain(struct sw_seen_thread *thread)
{
    if (thread->ring)
        sw_perf_consume(thread->ring, take_sample, count_lost, thread);
}

void sw_cpu_ring_close(struct sw_seen_thread *thread)
{
    struct perf_event_mmap_page *page = thread->ring;
    if (page)
        munmap(page, page->data_offset + page->data_size);
    thread->ring = NULL;
}
