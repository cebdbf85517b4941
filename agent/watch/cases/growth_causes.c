#include "agent/watch/cases/growth_causes.h"

#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/stack_causes.h"
#include "analyzers/detect/growth.h"

/* Censuses take at most one part in this many of the time. */
#define REST_FOR_WORK 500
#define MIN_CENSUS_GAP SW_SECOND
/* A site grows steadily if each interval has this share of its mean gain. */
#define MIN_STEP 0.25

/* Rows are sorted by stack, so `at` only moves on. */
static double bytes_of(const struct sw_snapshot *snapshot, uint32_t stack, size_t *at)
{
    const struct sw_heap_row *rows = SW_VECTOR_ITEMS(&snapshot->rows, struct sw_heap_row);
    double bytes = 0;
    for (; *at < SW_VECTOR_COUNT(&snapshot->rows, struct sw_heap_row) && rows[*at].stack <= stack; ++*at)
        bytes += rows[*at].stack == stack ? (double)rows[*at].bytes : 0;
    return bytes;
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
        double bytes[SW_GROWTH_LANE_SLOTS];
        for (unsigned i = 0; i < count; i++)
            bytes[i] = bytes_of(snapshots[i], stack, &at[i]);
        double gain = bytes[count - 1] - bytes[0];
        bool steady = true;
        for (unsigned i = 1; i < count; i++)
            steady &= bytes[i] - bytes[i - 1] > MIN_STEP * gain / (count - 1);
        if (gain > 0)
            sw_cause_add_stack(cause, all || steady ? stack : 0, gain);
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
