#include "agent/watch/heap/mmap_profile.h"

#include "agent/core/heap/map_calls.h"
#include "agent/watch/record/writer.h"

#define SUMS 64U
#define MAX_SUM (10 * SW_MILLISECOND)

/* Similar calls that come close together share a row. */
static struct sum {
    struct sw_map_call first;
    uint64_t bytes, calls;
} sums[SUMS];

static void write_sum(struct sum *sum)
{
    if (!sum->calls)
        return;
    struct sw_sample_row row = {.time_ns = sum->first.time_ns,
                                .weight = sum->bytes,
                                .stack = sw_write_interned_stack(sum->first.stack),
                                .tid = sum->first.tid,
                                .count = (float)sum->calls,
                                .flags = SW_LABEL_FLAGS(sum->first.label)};
    sw_write_sample(SW_EVENT_MMAP, &row);
    sum->bytes = sum->calls = 0;
}

static void add(const struct sw_map_call *call)
{
    struct sum *sum = &sums[sw_mix((uint64_t)call->stack << 32 | call->tid) % SUMS];
    const struct sw_map_call *first = &sum->first;
    if (first->stack != call->stack || first->tid != call->tid || first->label != call->label ||
        call->time_ns - first->time_ns > MAX_SUM)
        write_sum(sum);
    if (!sum->calls++)
        sum->first = *call;
    sum->bytes += call->bytes;
}

static void flush(bool last)
{
    (void)last;
    sw_map_calls_drain(add);
    for (size_t i = 0; i < SUMS; i++)
        write_sum(&sums[i]);
}

static const char *start(const struct sw_capture_request *request)
{
    (void)request;
    /* A fork may have come in the middle of a flush. */
    for (size_t i = 0; i < SUMS; i++)
        sums[i] = (struct sum){0};
    return NULL;
}

static uint64_t work(uint64_t now)
{
    (void)now;
    flush(false);
    return UINT64_MAX;
}

const struct sw_event_source sw_source_mmap = {.start = start, .work = work, .flush = flush};
