#include "agent/watch/cpu/perf_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/core/base/pages.h"
#include "agent/core/state/agent.h"
#include "agent/watch/cpu/late_heartbeat.h"
#include "agent/watch/cpu/loop_stall.h"
#include "agent/watch/cpu/stack_causes.h"
#include "agent/watch/cpu/wall_profile.h"
#include "agent/watch/inspect/perf_records.h"
#include "agent/watch/record/writer.h"

#define SAMPLES_IN_RING 32U
#define MIN_SAMPLES_IN_RING 4U
#define MAX_KERNEL_FRAMES 64U
#define PERIOD_STEP 7U /* a prime, so that samples seldom keep step with a loop */
#define CALM_SAMPLE_GAP (10 * SW_MILLISECOND)
#define CALM_TIME (200 * SW_MILLISECOND)

/* Followed by the count and the kernel's frames, if they were asked for, and then by the user's state. */
struct sample {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time_ns;
};

static long open_with_ring(struct sw_perf_ring *ring, struct perf_event_attr *attributes, int tid)
{
    attributes->wakeup_watermark = (uint32_t)(ring->data_size / (ring->counted ? 4 : 2));
    long fd = SW_SYSCALL(perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return fd;
    long mapped =
        SW_SYSCALL(mmap, NULL, SW_PAGE_SIZE + ring->data_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped < 0) {
        SW_SYSCALL(close, fd);
        return -ENOMEM;
    }
    sw_agent.perf_rings++;
    ring->fd = (int)fd;
    ring->page = (struct perf_event_mmap_page *)mapped;
    return 0;
}

static int open_total(const struct perf_event_attr *sampling, int tid)
{
    struct perf_event_attr counting = {.type = sampling->type,
                                       .size = sizeof counting,
                                       .config = sampling->config,
                                       .exclude_kernel = sampling->exclude_kernel,
                                       .exclude_hv = sampling->exclude_hv};
    /* Hardware has few counters to spare. */
    if (counting.type != PERF_TYPE_TRACEPOINT && counting.type != PERF_TYPE_SOFTWARE)
        return -1;
    return (int)SW_SYSCALL(perf_event_open, &counting, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

long sw_perf_open(struct sw_perf_ring *ring, struct perf_event_attr *attributes, int tid, size_t copy_size)
{
    attributes->size = sizeof *attributes;
    attributes->sample_type =
        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    ring->has_chain = ring->kernel_frames && !attributes->exclude_kernel;
    attributes->sample_type |=
        (ring->counted ? PERF_SAMPLE_READ : 0) | (ring->has_chain ? PERF_SAMPLE_CALLCHAIN : 0);
    attributes->exclude_callchain_user = 1;
    attributes->sample_regs_user = sw_perf_register_mask();
    attributes->sample_stack_user = (uint32_t)(copy_size - sizeof(struct sample) -
                                               sizeof(struct sw_perf_user_state) - 2 * sizeof(uint64_t));
    attributes->use_clockid = attributes->watermark = 1;
    attributes->clockid = CLOCK_MONOTONIC;
    ring->copy_size = copy_size;
    ring->tid = tid;
    ring->count = ring->samples = ring->samples_when_paced = ring->short_copies = 0;
    ring->after_loss = false;
    ring->period = ring->counted && !attributes->freq && attributes->type != PERF_TYPE_BREAKPOINT
                       ? attributes->sample_period
                       : 0;
    ring->unloads = atomic_load(&sw_unloads);
    /* The ring counts against the user's locked memory. */
    long result = -ENOMEM;
    for (size_t samples = ring->max_samples ? ring->max_samples : SAMPLES_IN_RING;
         result == -ENOMEM && samples >= MIN_SAMPLES_IN_RING; samples /= 2) {
        ring->data_size = samples * copy_size;
        result = open_with_ring(ring, attributes, tid);
    }
    ring->total_fd = result == 0 && ring->period ? open_total(attributes, tid) : -1;
    return result;
}

static uint64_t take_word(const struct sw_perf_ring *ring, uint64_t *position)
{
    uint64_t word;
    sw_perf_read(ring->page, *position, &word, sizeof word);
    *position += sizeof word;
    return word;
}

static uint32_t take_kernel_frames(const struct sw_perf_ring *ring, uint64_t *position, uint64_t *frames)
{
    uint32_t count = 0;
    for (uint64_t left = ring->has_chain ? take_word(ring, position) : 0; left; left--) {
        uint64_t address = take_word(ring, position);
        if (address < PERF_CONTEXT_MAX && SW_FRAME_MODULE(address) == SW_MODULE_KERNEL &&
            count < MAX_KERNEL_FRAMES) {
            frames[count] = address - (count > 0);
            count++;
        }
    }
    return count;
}

/* What was counted but not sampled has no stack, so that the total is right and nobody is wrongly charged. */
static void write_unsampled(struct sw_perf_ring *ring, uint64_t count, uint64_t time_ns)
{
    if (count <= ring->count)
        return;
    if (!ring->screen || ring->screen(ring->event, (uint32_t)ring->tid, time_ns, NULL))
        sw_write_sample(ring->event, &(struct sw_sample_row){.time_ns = time_ns,
                                                             .weight = count - ring->count,
                                                             .tid = (uint32_t)ring->tid,
                                                             .count = 1});
    ring->count = count;
}

static uint64_t weigh(struct sw_perf_ring *ring, uint64_t count, uint64_t time_ns)
{
    if (ring->after_loss && count)
        write_unsampled(ring, count - 1, time_ns);
    ring->after_loss = false;
    uint64_t weight = count - ring->count;
    ring->count = count;
    return weight;
}

static void take_sample(void *context, uint64_t position)
{
    struct sw_perf_ring *ring = context;
    static struct sw_backtrace trace;
    static uint64_t frames[MAX_KERNEL_FRAMES + SW_STACK_MAX_FRAMES];
    struct sample sample;
    sw_perf_read(ring->page, position, &sample, sizeof sample);
    position += sizeof sample;
    uint64_t count = ring->counted ? take_word(ring, &position) : 0;
    uint32_t depth = take_kernel_frames(ring, &position, frames);
    uint32_t unloads = atomic_load(&sw_unloads);
    bool after_unloads = sample.time_ns > sw_last_unload_ns && !sw_unloads_running;
    if (!sw_perf_unwind(ring->page, position, after_unloads ? unloads : ring->unloads, &trace))
        return;
    ring->samples++;
    ring->short_copies += trace.ran_out;
    struct sw_sample_row row = {.time_ns = sample.time_ns, .tid = sample.tid, .count = 1};
    row.weight = ring->counted ? weigh(ring, count, sample.time_ns) : ring->weight;
    if (ring->screen && !ring->screen(ring->event, sample.tid, sample.time_ns, &trace))
        return;
    memcpy(frames + depth, trace.frames, trace.count * sizeof *frames);
    depth += trace.count;
    row.stack = sw_write_stack(frames, SW_MIN(depth, SW_STACK_MAX_FRAMES),
                               trace.flags | (depth > SW_STACK_MAX_FRAMES ? SW_STACK_CUT : 0));
    sw_write_sample(ring->event, &row);
    if (ring->event != SW_EVENT_CPU)
        return;
    sw_wall_profile_ran(&row);
    sw_causes_sampled(&row, &trace);
    sw_loop_stall_sampled(sample.tid, &trace);
    sw_late_heartbeats_sampled(sample.tid, &trace);
}

static void count_lost(void *ring, uint64_t count)
{
    sw_agent.lost_samples += count;
    ((struct sw_perf_ring *)ring)->after_loss = true;
}

/* Every occurrence is sampled for as long as the watcher keeps up. */
static void pace(struct sw_perf_ring *ring, bool crowded)
{
    uint64_t now = sw_now(), span = now - ring->paced_ns, period = ring->period;
    if (!crowded && span < CALM_TIME)
        return;
    if (crowded && period < UINT32_MAX)
        period *= PERIOD_STEP;
    else if (period >= PERIOD_STEP && ring->samples - ring->samples_when_paced < span / CALM_SAMPLE_GAP)
        period /= PERIOD_STEP;
    if (period != ring->period && SW_SYSCALL(ioctl, ring->fd, PERF_EVENT_IOC_PERIOD, &period) == 0)
        ring->period = period;
    ring->paced_ns = now;
    ring->samples_when_paced = ring->samples;
}

void sw_perf_drain(struct sw_perf_ring *ring)
{
    uint32_t unloads = atomic_load(&sw_unloads);
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    if (ring->period && !sw_agent.filtered)
        pace(ring, head - ring->page->data_tail > ring->data_size / 4 * 3);
    sw_perf_consume(ring->page, take_sample, count_lost, ring);
    ring->unloads = unloads;
}

void sw_perf_close(struct sw_perf_ring *ring)
{
    sw_perf_drain(ring);
    uint64_t count = 0, total = 0;
    if (ring->total_fd >= 0) {
        SW_SYSCALL(read, ring->total_fd, &total, sizeof total);
        SW_SYSCALL(close, ring->total_fd);
    }
    if (ring->counted && SW_SYSCALL(read, ring->fd, &count, sizeof count) == sizeof count)
        write_unsampled(ring, SW_MAX(count, total), sw_now());
    sw_pages_unmap(ring->page, SW_PAGE_SIZE + ring->data_size);
    SW_SYSCALL(close, ring->fd);
    ring->page = NULL;
    sw_agent.perf_rings--;
}
