#include "agent/core/base/private_heap.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cases/rate_rule.h"
#include "agent/watch/cases/workload_rule.h"
#include "agent/watch/cpu/cpu_sampler.h"
#include "agent/watch/cpu/spins.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/record/writer.h"
#include "agent/watch/rules/deadlock.h"

static void begin_capture(struct sw_case *self)
{
    const struct sw_sustained *use = self->state;
    sw_workload_open(self, SW_COUNTER_CPU_NS, use);
    self->due_ns = self->head.tripped_ns + self->settings->capture;
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread))
            thread->watch.capture_cpu_ns = sw_thread_cpu_ns(thread->watch.tid);
    sw_cpu_sampler_speed_up();
}

static void end_capture(struct sw_case *self, const struct sw_reading *latest, uint16_t flags)
{
    (void)latest;
    flags |= sw_cpu_sampler_used_perf() ? SW_INCIDENT_BY_PERF : 0;
    sw_cpu_sampler_slow_down();
    struct sw_vector rows = {0};
    SW_EACH_THREAD(thread) {
        uint64_t cpu_ns = sw_thread_known(thread) ? sw_thread_cpu_ns(thread->watch.tid) : 0;
        struct sw_thread_state_row *row =
            cpu_ns > thread->watch.capture_cpu_ns ? SW_VECTOR_ADD(&rows, struct sw_thread_state_row) : NULL;
        if (row) {
            *row = sw_thread_state(thread);
            row->cpu_ns = cpu_ns - thread->watch.capture_cpu_ns;
        }
    }
    sw_write_record(SW_RECORD_THREAD_STATES, self->number, NULL, rows.bytes,
                    SW_VECTOR_COUNT(&rows, struct sw_thread_state_row));
    sw_vector_free(&rows);
    sw_spin_write(self->number, self->head.began_ns);
    sw_case_report(self, flags);
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    struct sw_sustained *use = self->state;
    double rate = sw_counter_rate(before, now, SW_COUNTER_CPU_NS);
    /* Threads that spin in a deadlock are reported as that. */
    rate -= SW_MIN(rate, (double)sw_deadlocked.spinning * SW_SECOND);
    self->threshold = sw_agent.settings.cpu_threshold * SW_SECOND;
    enum sw_sustained_verdict verdict =
        sw_rate_rule_add(self, use, before, now, rate, sw_agent.settings.cpu_for);
    sw_workload_review(self, SW_SETTING_cpu_threshold, use);
    if (self->capturing && sw_rate_rule_is_calm(self, rate))
        end_capture(self, now, 0);
    if (!self->capturing)
        sw_rate_rule_act(self, verdict, begin_capture);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    end_capture(self, latest, 0);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    sw_rate_rule_finish(self, last, end_capture);
}

const struct sw_rule sw_rule_cpu = {
    .state_size = sizeof(struct sw_sustained),
    .unit = SW_UNIT_NS,
    .per_second = true,
    .judge = judge,
    .due = due,
    .finish = finish,
};
