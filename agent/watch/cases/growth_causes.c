#include "agent/watch/cases/growth_causes.h"

#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/stack_causes.h"
#include "analyzers/detect/growth.h"
#include "analyzers/detect/heap_diff.h"

/* Censuses take at most one part in this many of the time. */
#define REST_FOR_WORK 500
#define MIN_CENSUS_GAP SW_SECOND

/* Rows are sorted by stack, so `at` only moves on. */
static struct sw_heap_level level_of(const struct sw_snapshot *snapshot, uint32_t stack, size_t *at)
{
    const struct sw_heap_row *rows = SW_VECTOR_ITEMS(&snapshot->rows, struct sw_heap_row);
    struct sw_heap_level level = {0};
    for (; *at < SW_VECTOR_COUNT(&snapshot->rows, struct sw_heap_row) && rows[*at].stack <= stack; ++*at) {
        const struct sw_heap_row *row = &rows[*at];
        if (row->stack == stack)
            sw_heap_level_add(&level, &(struct sw_heap_level){(double)row->bytes, (double)row->blocks,
                                                              row->variance, row->new_variance});
    }
    return level;
}

void sw_case_weigh_snapshots(struct sw_case *self, const struct sw_snapshot *const *snapshots, unsigned count,
                             bool all)
{
    struct sw_cause *cause = sw_case_clear_evidence(self);
    if (count < 2 || count > SW_GROWTH_LANE_SLOTS)
        return;
    size_t at[SW_GROWTH_LANE_SLOTS] = {0};
    const struct sw_vector *last = &snapshots[count - 1]->rows;
    while (at[count - 1] < SW_VECTOR_COUNT(last, struct sw_heap_row)) {
        uint32_t stack = SW_VECTOR_ITEMS(last, struct sw_heap_row)[at[count - 1]].stack;
        struct sw_heap_level levels[SW_GROWTH_LANE_SLOTS];
        for (unsigned i = 0; i < count; i++)
            levels[i] = level_of(snapshots[i], stack, &at[i]);
        struct sw_heap_gain gain = sw_heap_diff(levels, count);
        if (gain.bytes > 0)
            sw_cause_add_stack(cause, all || gain.trend == SW_TREND_GROWING ? stack : 0, gain.bytes);
    }
}

void sw_case_weigh_census(struct sw_case *self, const struct sw_census *census)
{
    struct sw_cause *cause = sw_case_clear_evidence(self);
    const struct sw_pile_row *rows = SW_VECTOR_ITEMS(&census->rows, struct sw_pile_row);
    for (size_t i = 0; i < SW_VECTOR_COUNT(&census->rows, struct sw_pile_row); i++)
        if (rows[i].recent && rows[i].stack)
            sw_cause_add_stack(cause, rows[i].stack, rows[i].recent);
}

void sw_case_seek_new_pile(struct sw_case *self, void (*count)(struct sw_census *), double growth,
                           uint64_t *next_ns)
{
    self->new_key = 0;
    if (self->capturing || !self->rising || !sw_case_is_cooling(self) || sw_now() < *next_ns)
        return;
    uint64_t began = sw_clock(CLOCK_THREAD_CPUTIME_ID);
    struct sw_census census = {.recent_ns = self->head.captured_ns};
    sw_messages_collect();
    count(&census);
    sw_case_weigh_census(self, &census);
    sw_vector_free(&census.rows);
    const struct sw_cause *seen = sw_case_evidence(self);
    uint64_t key = sw_case_new_key(self, seen->total, 0);
    self->new_key = sw_cause_share(seen, key) * seen->total >= growth ? key : 0;
    *next_ns = sw_now() + SW_MAX((sw_clock(CLOCK_THREAD_CPUTIME_ID) - began) * REST_FOR_WORK, MIN_CENSUS_GAP);
}
