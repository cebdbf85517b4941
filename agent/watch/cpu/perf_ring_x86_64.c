#include "agent/watch/cpu/perf_ring.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/core/base/pages.h"
#include "agent/core/state/agent.h"
#include "agent/watch/cases/missed_beats.h"
#include "agent/watch/cpu/loop_stall.h"
#include "agent/watch/inspect/unwinder.h"
#include "agent/watch/record/writer.h"

#define SAMPLES_IN_RING 32U
#define MIN_SAMPLES_IN_RING 4U
#define MAX_KERNEL_FRAMES 64U
#define PERIOD_STEP 7U /* a prime, so as seldom to keep step with a loop */
#define CALM_SAMPLE_GAP (10 * SW_MILLISECOND)
#define CALM_TIME (200 * SW_MILLISECOND)

/* The kernel writes the registers in the order of its own numbering. */
#define PC SW_REG_COUNT
static const struct {
    uint8_t kernel, dwarf;
} wanted[] = {
    {PERF_REG_X86_AX, 0},   {PERF_REG_X86_BX, 3},   {PERF_REG_X86_CX, 2},   {PERF_REG_X86_DX, 1},
    {PERF_REG_X86_SI, 4},   {PERF_REG_X86_DI, 5},   {PERF_REG_X86_BP, 6},   {PERF_REG_X86_SP, 7},
    {PERF_REG_X86_IP, PC},  {PERF_REG_X86_R8, 8},   {PERF_REG_X86_R9, 9},   {PERF_REG_X86_R10, 10},
    {PERF_REG_X86_R11, 11}, {PERF_REG_X86_R12, 12}, {PERF_REG_X86_R13, 13}, {PERF_REG_X86_R14, 14},
    {PERF_REG_X86_R15, 15},
};

/* Followed by the count and the kernel's frames, if they were asked for, and then by the user's state. */
struct sample {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time_ns;
};

/* Followed by the copy, and then by how much of it is filled. */
struct user_state {
    uint64_t abi;
    uint64_t registers[SW_COUNT_OF(wanted)];
    uint64_t copy_room;
};

struct loss {
    struct perf_event_header header;
    uint64_t id, count;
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
    attributes->sample_regs_user = 0;
    for (size_t i = 0; i < SW_COUNT_OF(wanted); i++)
        attributes->sample_regs_user |= 1ULL << wanted[i].kernel;
    attributes->sample_stack_user =
        (uint32_t)(copy_size - sizeof(struct sample) - sizeof(struct user_state) - 2 * sizeof(uint64_t));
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

static const char *data_of(const struct sw_perf_ring *ring)
{
    return (const char *)ring->page + SW_PAGE_SIZE;
}

static void copy_out(const struct sw_perf_ring *ring, uint64_t position, void *to, size_t size)
{
    size_t offset = position % ring->data_size, first = SW_MIN(size, ring->data_size - offset);
    memcpy(mempcpy(to, data_of(ring) + offset, first), data_of(ring), size - first);
}

static uint64_t take_word(const struct sw_perf_ring *ring, uint64_t *position)
{
    uint64_t word;
    copy_out(ring, *position, &word, sizeof word);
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

static bool take_user_frames(struct sw_perf_ring *ring, uint64_t position, uint64_t time_ns,
                             struct sw_trace *trace)
{
    static char unwrapped[64 * SW_KIB];
    struct user_state sample;
    copy_out(ring, position, &sample, sizeof sample);
    if (sample.abi != PERF_SAMPLE_REGS_ABI_64 || sample.copy_room > sizeof unwrapped)
        return false;
    struct sw_registers registers = {.known = (1U << SW_REG_COUNT) - 1};
    for (size_t i = 0; i < SW_COUNT_OF(wanted); i++)
        *(wanted[i].dwarf == PC ? &registers.pc : &registers.value[wanted[i].dwarf]) = sample.registers[i];

    uint64_t filled = 0;
    position += sizeof sample;
    if (sample.copy_room)
        copy_out(ring, position + sample.copy_room, &filled, sizeof filled);
    struct sw_stack_window copy = {registers.value[SW_REG_SP], SW_MIN(filled, sample.copy_room),
                                   data_of(ring) + position % ring->data_size};
    if (position % ring->data_size + copy.size > ring->data_size) {
        copy_out(ring, position, unwrapped, copy.size);
        copy.bytes = unwrapped;
    }
    trace->count = 0;
    uint32_t unloads = atomic_load(&sw_unloads);
    sw_unwind(trace, &registers, &copy,
              time_ns > sw_last_unload_ns && !sw_unloads_running ? unloads : ring->unloads);
    ring->samples++;
    ring->short_copies += trace->ran_out;
    return true;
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

static void take_sample(struct sw_perf_ring *ring, uint64_t position)
{
    static struct sw_trace trace;
    static uint64_t frames[MAX_KERNEL_FRAMES + SW_STACK_MAX_FRAMES];
    struct sample sample;
    copy_out(ring, position, &sample, sizeof sample);
    position += sizeof sample;
    uint64_t count = ring->counted ? take_word(ring, &position) : 0;
    uint32_t depth = take_kernel_frames(ring, &position, frames);
    if (!take_user_frames(ring, position, sample.time_ns, &trace))
        return;
    struct sw_sample_row row = {.time_ns = sample.time_ns, .tid = sample.tid, .count = 1};
    row.weight = ring->counted ? weigh(ring, count, sample.time_ns) : ring->weight;
    if (ring->screen && !ring->screen(ring->event, sample.tid, sample.time_ns, &trace))
        return;
    if (ring->event == SW_EVENT_CPU)
        sw_loop_stall_sampled(sample.tid, &trace);
    if (ring->event == SW_EVENT_CPU)
        sw_missed_beats_sampled(sample.tid, &trace);
    memcpy(frames + depth, trace.frames, trace.count * sizeof *frames);
    depth += trace.count;
    row.stack = sw_write_stack(frames, SW_MIN(depth, SW_STACK_MAX_FRAMES),
                               trace.flags | (depth > SW_STACK_MAX_FRAMES ? SW_STACK_CUT : 0));
    sw_write_sample(ring->event, &row);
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
    for (uint64_t tail = ring->page->data_tail; tail < head;) {
        struct loss record;
        copy_out(ring, tail, &record, sizeof record);
        if (record.header.type == PERF_RECORD_SAMPLE) {
            take_sample(ring, tail);
        } else if (record.header.type == PERF_RECORD_LOST) {
            sw_agent.lost_samples += record.count;
            ring->after_loss = true;
        }
        tail += SW_MAX(record.header.size, sizeof record.header);
        __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
    }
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
