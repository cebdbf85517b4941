#include "agent/watch/cases/growth_causes.h"

#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/stack_causes.h"

/* Censuses take at most one part in this many of the time. */
#define REST_FOR_WORK 500
#define MIN_CENSUS_GAP SW_SECOND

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
