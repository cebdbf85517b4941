/* Writes the IO_TARGETS record: ever more rarely, and only after a change. Context: watcher. */
#include <string.h>

#include "agent/core/base/private_heap.h"
#include "agent/core/calls/io_calls.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/writer.h"

#define BEST_BY_EACH_MEASURE 8U
#define MAX_PAUSE (60 * SW_SECOND)

enum measure { CALLS, BYTES, TIME, MEASURES };

static struct {
    uint64_t io_calls, pause_ns, due_ns;
} written;

static void begin(void)
{
    written = (__typeof__(written)){0};
}

static void add_counts(struct sw_io_target_row *rows, uint32_t count)
{
    SW_EACH_THREAD(thread) {
        const struct sw_io_counts *counts = SW_PEEK(thread->io.counts);
        for (uint32_t i = 0; counts && i < count; i++) {
            rows[i].calls += SW_PEEK(counts[i].calls);
            rows[i].read_bytes += SW_PEEK(counts[i].read_bytes);
            rows[i].write_bytes += SW_PEEK(counts[i].write_bytes);
        }
    }
}

static void fill(struct sw_io_target_row *row, uint32_t index)
{
    const struct sw_io_times *times = sw_io_times;
    row->flags = sw_io_target_at(index)->is_late ? SW_IO_TARGET_LATE : 0;
    memcpy(row->name, sw_io_target_at(index)->name, sizeof row->name);
    if (!times)
        return;
    row->timed_calls = times[index].timed_calls;
    row->total_ns = times[index].total_ns;
    row->busy_ns = times[index].busy_ns;
    row->slowest_ns = times[index].slowest_ns;
    for (size_t i = 0; i < SW_IO_LATENCIES; i++)
        row->latencies[i] = times[index].latencies[i];
}

static void move(struct sw_io_target_row *from, struct sw_io_target_row *to)
{
    to->calls += from->calls;
    to->read_bytes += from->read_bytes;
    to->write_bytes += from->write_bytes;
    to->timed_calls += from->timed_calls;
    to->total_ns += from->total_ns;
    to->busy_ns += from->busy_ns;
    to->slowest_ns = SW_MAX(to->slowest_ns, from->slowest_ns);
    to->flags |= from->flags;
    for (size_t i = 0; i < SW_IO_LATENCIES; i++)
        to->latencies[i] += from->latencies[i];
    from->calls = 0;
}

static uint64_t measure_of(const struct sw_io_target_row *row, enum measure measure)
{
    return measure == CALLS   ? row->calls
           : measure == BYTES ? row->read_bytes + row->write_bytes
                              : row->busy_ns;
}

/* Moves the busiest targets to the front, after the row for all the others. Returns how many rows that makes.
 */
static uint32_t keep_busiest(struct sw_io_target_row *rows, uint32_t count)
{
    uint32_t kept = 1;
    for (; kept < count && kept <= MEASURES * BEST_BY_EACH_MEASURE; kept++) {
        enum measure measure = kept % MEASURES;
        uint32_t best = kept;
        for (uint32_t i = kept; i < count; i++)
            if (rows[i].calls &&
                (!rows[best].calls || measure_of(&rows[i], measure) > measure_of(&rows[best], measure)))
                best = i;
        if (!rows[best].calls)
            break;
        struct sw_io_target_row row = rows[best];
        rows[best] = rows[kept];
        rows[kept] = row;
        for (uint32_t i = kept + 1; i < count; i++)
            if (rows[i].calls && !strcmp(rows[i].name, row.name))
                move(&rows[i], &rows[kept]);
    }
    for (uint32_t i = kept; i < count; i++)
        if (rows[i].calls)
            move(&rows[i], &rows[SW_OTHER_TARGETS]);
    return kept;
}

static void update(const struct sw_watcher_tick *tick)
{
    uint64_t io_calls = tick->reading->value[SW_COUNTER_IO_CALLS];
    uint64_t now = sw_now();
    if (io_calls == written.io_calls || (!tick->last && now < written.due_ns))
        return;
    uint32_t count = sw_io_target_count();
    struct sw_io_target_row *rows = sw_allocate(count * sizeof *rows);
    if (!rows)
        return;
    add_counts(rows, count);
    for (uint32_t i = 0; i < count; i++)
        if (rows[i].calls)
            fill(&rows[i], i);
    sw_write_record(SW_RECORD_IO_TARGETS, 0, NULL, rows, keep_busiest(rows, count));
    sw_release(rows);
    written.io_calls = io_calls;
    written.pause_ns = SW_MIN(written.pause_ns + SW_SECOND / 2, MAX_PAUSE);
    written.due_ns = now + written.pause_ns;
}

const struct sw_feature sw_feature_io_totals = {.begin = begin, .interval = update, .end = update};
