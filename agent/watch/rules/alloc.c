#include "agent/core/heap/heap_sampler.h"
#include "agent/watch/cases/rate_rule.h"
#include "agent/watch/cases/workload_rule.h"
#include "agent/watch/heap/alloc_profile.h"
#include "agent/watch/heap/snapshot.h"

/* Enough to see the stacks whose blocks are many but small. */
#define SAMPLES_A_SECOND 4000

struct churn {
    struct sw_sustained rate;
    struct sw_vector marks;
    bool went_on; /* for an interval of the capture */
};

static void begin_capture(struct sw_case *self)
{
    struct churn *churn = self->state;
    sw_workload_open(self, SW_COUNTER_ALLOC_BYTES, &churn->rate);
    self->due_ns = self->head.tripped_ns + self->settings->capture;
    churn->went_on = false;
    sw_sites_since(&churn->marks, NULL);
    sw_heap_capture((uint64_t)(self->value / SAMPLES_A_SECOND) + 1);
}

static double captured_rate(const struct sw_case *self, const struct sw_vector *rows)
{
    double bytes = 0;
    for (size_t i = 0; i < SW_VECTOR_COUNT(rows, struct sw_site_row); i++)
        bytes += (double)((const struct sw_site_row *)rows->bytes)[i].bytes;
    return bytes * SW_SECOND / (double)SW_MAX(sw_now() - self->head.tripped_ns, 1);
}

/* A capture that came after the burst has only bystanders to blame. */
static void end_capture(struct sw_case *self, const struct sw_reading *latest, uint16_t flags)
{
    struct churn *churn = self->state;
    struct sw_vector rows = {0};
    sw_sites_since(&churn->marks, &rows);
    sw_vector_free(&churn->marks);
    sw_heap_capture(0);
    if (!churn->went_on && captured_rate(self, &rows) <= self->threshold) {
        sw_vector_free(&rows);
        sw_case_drop(self);
        return;
    }
    sw_sites_write(&rows, self->number);

    struct sw_snapshot snapshot = {0};
    sw_snapshot_take(&snapshot, 0, latest);
    sw_snapshot_write(&snapshot, self->number, 1, 0);
    sw_snapshot_free(&snapshot);
    sw_case_report(self, flags);
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    struct churn *churn = self->state;
    double rate = sw_counter_rate(before, now, SW_COUNTER_ALLOC_BYTES);
    self->threshold = (double)sw_agent.settings.alloc_threshold;
    enum sw_sustained_verdict verdict =
        sw_rate_rule_add(self, &churn->rate, before, now, rate, sw_agent.settings.alloc_for);
    sw_workload_review(self, SW_SETTING_alloc_threshold, &churn->rate);
    churn->went_on |= churn->rate.above;
    if (!self->capturing)
        sw_rate_rule_act(self, verdict, begin_capture);
    else if (!churn->rate.above)
        end_capture(self, now, 0);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    end_capture(self, latest, 0);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    sw_rate_rule_finish(self, last, end_capture);
}

const struct sw_rule sw_rule_alloc = {
    .state_size = sizeof(struct churn),
    .unit = SW_UNIT_BYTES,
    .per_second = true,
    .judge = judge,
    .due = due,
    .finish = finish,
};
