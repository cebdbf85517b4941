/* Counts every I/O call by its target, in the thread's own memory, and times a random sample of them.
 * Context: hook. */
#pragma once
#include "agent/core/calls/io_targets.h"
#include "agent/core/state/thread.h"

/* A thread's first calls in each window, of 2^26 ns, are all timed, and then ever fewer. */
#define SW_IO_WINDOW_BITS 26
#define SW_IO_ALL_TIMED 64U

struct sw_io_counts {
    uint64_t calls, read_bytes, write_bytes;
};

/* Times summed over all threads. Zero in the child of fork, as are the counts. */
struct sw_io_times {
    _Atomic uint64_t timed_calls, total_ns, busy_ns, slowest_ns, latencies[SW_IO_LATENCIES];
};

/* For each target; NULL until a call has been timed. */
extern _Atomic(void *) sw_io_times;

struct sw_io_call {
    uint64_t began_ns; /* 0 if it is not timed */
    uint64_t ended_ns;
    struct sw_open_call *open; /* see open_calls.h */
};

/* After sw_call_end. Only reads, writes and syncs are counted by target. */
void sw_io_finish(struct sw_thread *self, struct sw_io_call *call, enum sw_wait_kind kind, int fd,
                  int64_t result, const struct sw_caller *caller);
void sw_io_report_end(struct sw_thread *self, int64_t result);

/* Before sw_call_begin. `detail` is the size asked for, the flags of open or the address of connect. `kind`
 * is SW_WAIT_NONE for a call that is not counted. Returns `began_ns`. */
uint64_t sw_io_begin(struct sw_thread *self, uintptr_t detail, enum sw_wait_kind kind);

/* In place of sw_io_begin, for a read or write. Returns where to count the call, or NULL if it is to be
 * timed, its target is not known yet, or the thread is in another call already. */
SW_INLINE struct sw_io_counts *sw_io_skip(struct sw_thread *self, int fd, uintptr_t size)
{
    struct sw_thread_io *io = &self->io;
    const uint32_t *descriptor = sw_io_descriptor(fd);
    uint32_t state = descriptor ? SW_PEEK(*descriptor) : 0;
    if (SW_UNLIKELY(io->skipped >= SW_PEEK(io->to_skip) || self->call.tag || !(state & SW_TARGET_KNOWN)))
        return NULL;
    io->skipped++;
    SW_POKE(io->began_ns, 0);
    SW_POKE(io->detail, size);
    return &io->counts[state % SW_MAX_IO_TARGETS];
}

/* Before sw_call_end. */
SW_INLINE void sw_io_returned(struct sw_thread *self, int64_t result)
{
    if (SW_UNLIKELY(SW_PEEK(self->io.watched_tag) == self->call.tag))
        sw_io_report_end(self, result);
}

SW_INLINE void sw_io_count(struct sw_io_counts *counts, enum sw_wait_kind kind, int64_t result)
{
    uint64_t bytes = result > 0 ? (uint64_t)result : 0;
    counts->calls++;
    if (kind == SW_WAIT_READ)
        counts->read_bytes += bytes;
    if (kind == SW_WAIT_WRITE)
        counts->write_bytes += bytes;
}
