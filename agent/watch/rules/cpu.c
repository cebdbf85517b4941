#include "agent/core/private_heap.h"
#include "agent/core/timer.h"
#include "agent/watch/cases.h"
#include "agent/watch/cpu_sampler.h"
#include "agent/watch/rules/deadlock.h"
#include "agent/watch/threads.h"
#include "agent/watch/writer.h"
#include "analyzers/detect/sustained.h"

static void begin_capture(struct sw_case *self, uint64_t began_ns)
{
    sw_case_open(self, SW_COUNTER_CPU_NS, began_ns);
    self->due_ns = self->head.tripped_ns + self->settings->capture;
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread))
            thread->watch.capture_cpu_ns = sw_thread_cpu_ns(thread->watch.tid);
    sw_cpu_sampler_hurry();
}

static void end_capture(struct sw_case *self, uint16_t flags)
{
    flags |= sw_cpu_sampler_used_perf() ? SW_INCIDENT_BY_PERF : 0;
    sw_cpu_sampler_relax();
    struct sw_buffer rows = {0};
    SW_EACH_THREAD(thread) {
        uint64_t cpu_ns = sw_thread_known(thread) ? sw_thread_cpu_ns(thread->watch.tid) : 0;
        struct sw_thread_state_row *row =
            cpu_ns > thread->watch.capture_cpu_ns ? SW_BUFFER_ADD(&rows, struct sw_thread_state_row) : NULL;
        if (row) {
            *row = sw_thread_state(thread);
            row->cpu_ns = cpu_ns - thread->watch.capture_cpu_ns;
        }
    }
    sw_write_record(SW_RECORD_THREAD_STATES, self->number, NULL, rows.bytes,
                    SW_BUFFER_COUNT(&rows, struct sw_thread_state_row));
    sw_buffer_free(&rows);
    sw_case_report(self, flags);
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    struct sw_sustained *use = self->state;
    double rate = sw_counter_rate(before, now, SW_COUNTER_CPU_NS);
    /* Threads that spin in a deadlock are reported as that. */
    rate -= SW_MIN(rate, (double)sw_deadlocked.spinning * SW_SECOND);
    self->threshold = sw_agent.settings.cpu_threshold * SW_SECOND;
    enum sw_sustained_verdict verdict = sw_sustained_add(use, before->time_ns, now->time_ns, rate,
                                                         self->threshold, sw_agent.settings.cpu_for);
    self->rising = use->above;
    self->value = use->above ? sw_sustained_mean(use, now->time_ns) : rate;

    /* Once the spike is over, going on would only mix the calm into it. */
    if (self->capturing && rate < self->threshold / 4)
        end_capture(self, 0);
    if (verdict == SW_STAYS_ABOVE && sw_case_may_open(self))
        begin_capture(self, use->since_ns);
    else if (verdict == SW_STAYS_BELOW && !self->capturing)
        sw_case_close(self, SW_PHASE_ENDED);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    (void)latest;
    end_capture(self, 0);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    (void)last;
    if (self->capturing)
        end_capture(self, SW_INCIDENT_CUT_SHORT);
    if (!self->rising)
        sw_case_close(self, SW_PHASE_ENDED);
}

const struct sw_rule sw_rule_cpu = {
    .state_size = sizeof(struct sw_sustained),
    .unit = SW_UNIT_NS,
    .per_second = true,
    .judge = judge,
    .due = due,
    .finish = finish,
};
