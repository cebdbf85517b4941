#include "agent/core/calls/io_calls.h"

#include <sys/mman.h>

#include "agent/core/base/pages.h"
#include "agent/core/stacks/capture.h"

#define TIMED_AT_EACH_RATE 16U
#define MAX_GAP_BITS 8U
#define ALL_PROFILED 8U
#define PROFILE_PERIOD SW_MILLISECOND

_Atomic(void *) sw_io_times;

static bool profiling(void)
{
    return sw_profiling(SW_EVENT_IO);
}

uint64_t sw_io_begin(struct sw_thread *self, uintptr_t detail, enum sw_wait_kind kind)
{
    struct sw_thread_io *io = &self->io;
    if (!sw_agent_on())
        return 0;
    /* Between a busy thread's skipped calls, an open or close is not timed either. */
    bool skipped = (kind == SW_WAIT_OPEN || kind == SW_WAIT_CLOSE) && io->skipped < SW_PEEK(io->to_skip);
    uint64_t began_ns = skipped ? 0 : sw_now();
    SW_POKE(io->began_ns, began_ns);
    SW_POKE(io->detail, detail);
    if (kind == SW_WAIT_NONE || skipped)
        return began_ns;
    if (began_ns >> SW_IO_WINDOW_BITS != io->window) {
        io->window = began_ns >> SW_IO_WINDOW_BITS;
        io->timed = 0;
    }
    io->random = sw_mix(io->random + began_ns);
    return began_ns;
}

/* The call that ends a run of skipped ones stands for them. */
static uint32_t plan_skipping(struct sw_thread_io *io)
{
    uint32_t stands_for = io->skipped + 1, to_skip = 0;
    if (++io->timed >= SW_IO_ALL_TIMED && !profiling()) {
        uint32_t bits = (io->timed - SW_IO_ALL_TIMED) / TIMED_AT_EACH_RATE + 2;
        to_skip = (uint32_t)io->random % (1U << SW_MIN(bits, MAX_GAP_BITS + 1));
    }
    io->skipped = 0;
    SW_POKE(io->to_skip, to_skip);
    return stands_for;
}

void sw_io_report_end(struct sw_thread *self, int64_t result)
{
    if (!sw_agent_on() || !self->call.tag)
        return;
    SW_POKE(self->io.ended_ns, sw_now());
    SW_POKE(self->io.result, result);
    __atomic_store_n(&self->io.ended_tag, self->call.tag, __ATOMIC_RELEASE);
}

static void *zero_after_fork(void *pages, size_t size)
{
    if (pages)
        SW_SYSCALL(madvise, pages, size, MADV_WIPEONFORK);
    return pages;
}

static void add_time(uint32_t target, enum sw_wait_kind kind, uint64_t ns, uint32_t stands_for)
{
    const size_t size = SW_MAX_IO_TARGETS * sizeof(struct sw_io_times);
    struct sw_io_times *times = sw_io_times;
    if (!times && !(times = zero_after_fork(sw_pages_once(&sw_io_times, size), size)))
        return;
    times += target;
    unsigned bucket = 63U - (unsigned)__builtin_clzll(ns / SW_IO_MIN_LATENCY * 2 + 1);
    times->timed_calls++;
    times->latencies[SW_MIN(bucket, SW_IO_LATENCIES - 1)] += stands_for;
    times->total_ns += ns * stands_for;
    if (kind != SW_WAIT_READ || sw_io_target_at(target)->is_file)
        times->busy_ns += ns * stands_for;
    for (uint64_t slowest = times->slowest_ns; slowest < ns;)
        if (atomic_compare_exchange_weak(&times->slowest_ns, &slowest, ns))
            break;
}

/* A call is sampled by a chance in proportion to its time, unless calls are rare. */
static SW_OUT_OF_LINE void profile(struct sw_thread *self, uint64_t ns, uint64_t bytes,
                                   const struct sw_caller *caller)
{
    uint64_t calls = self->io.timed <= ALL_PROFILED ? 1 : PROFILE_PERIOD / (ns + 1) + 1;
    if (sw_mix(self->io.random) % calls || !sw_in_own_process() || !sw_enter())
        return;
    struct sw_registers registers;
    sw_registers_of_caller(&registers, caller);
    /* The watcher makes a count of the flags, as hooks use no floating point. */
    struct sw_sample_row sample = {.weight = ns * calls, .object = bytes, .flags = (uint32_t)calls};
    sw_capture_sample(self, SW_EVENT_IO, &sample, &registers);
    sw_leave(self);
}

void sw_io_finish(struct sw_thread *self, struct sw_io_call *call, enum sw_wait_kind kind, int fd,
                  int64_t result, const struct sw_caller *caller)
{
    const size_t size = SW_MAX_IO_TARGETS * sizeof(struct sw_io_counts);
    if (!call->began_ns || !sw_agent_on() || sw_vfork_child_is_sandboxed)
        return;
    call->ended_ns = sw_now();
    uint64_t ns = call->ended_ns - call->began_ns;
    bool moves_bytes = kind == SW_WAIT_READ || kind == SW_WAIT_WRITE;
    if (profiling()) {
        self->io.timed += !moves_bytes;
        profile(self, ns, moves_bytes && result > 0 ? (uint64_t)result : 0, caller);
    }
    if ((!moves_bytes && kind != SW_WAIT_SYNC) || sw_agent.short_of_space)
        return;
    if (!self->io.counts)
        SW_POKE(self->io.counts, zero_after_fork(sw_pages_map(size), size));
    if (!self->io.counts)
        return;
    uint32_t stands_for = moves_bytes ? plan_skipping(&self->io) : 1;
    uint32_t target = sw_io_target_learn(fd, stands_for, sw_mix(self->io.random + self->io.skipped));
    sw_io_count(&self->io.counts[target], kind, result);
    add_time(target, kind, ns, stands_for);
}
