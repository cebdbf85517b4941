#include "agent/watch/cases/workload_rule.h"

#include <string.h>

#include "agent/core/base/text.h"
#include "agent/watch/cpu/spins.h"
#include "agent/watch/cpu/starvation.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/record/identity.h"
#include "analyzers/detect/workload.h"

#define MAX_THREADS_ASKED 32

static struct {
    struct sw_workload workload;
    uint64_t queued_ns, read_bytes, write_bytes; /* totals at the last interval */
} state;

static void reset(void)
{
    state = (__typeof__(state)){0};
    sw_spins_forget();
}

static double take_gain(uint64_t *before, uint64_t now)
{
    uint64_t gain = now - SW_MIN(*before, now);
    *before = now;
    return (double)gain;
}

static uint64_t queued_ns(void)
{
    uint64_t total = 0;
    unsigned asked = 0;
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread) && asked++ < MAX_THREADS_ASKED)
            total += sw_schedule_of(thread->watch.tid).delay_ns;
    return total;
}

static uint64_t field_of(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    if (!at)
        return 0;
    at += strlen(label);
    return sw_take_number(&at, 10);
}

/* What stdio reads and writes passes no hook. */
static void add_main_thread_io(struct sw_workload_interval *interval, int tid)
{
    char text[96] = "";
    struct sw_effort *effort = &interval->effort;
    sw_proc_read_task(tid, "io", text, sizeof text);
    double read = take_gain(&state.read_bytes, field_of(text, "rchar: ")) / interval->seconds;
    double written = take_gain(&state.write_bytes, field_of(text, "wchar: ")) / interval->seconds;
    effort->read_bytes = SW_MAX(effort->read_bytes, read);
    effort->write_bytes = SW_MAX(effort->write_bytes, written);
}

static void add_main_thread_wait(struct sw_workload_interval *interval, int tid)
{
    struct sw_blocked blocked;
    if (sw_thread_activity(tid, &blocked) != SW_BLOCKED)
        return;
    long call = blocked.call;
    uint64_t fd = blocked.arguments[0];
    interval->awaits_stream = ((call == SYS_read || call == SYS_readv) && fd == 0) ||
                              ((call == SYS_write || call == SYS_writev) && fd == 1);
    interval->awaits_job = call == SYS_wait4 || call == SYS_waitid || call == SYS_fsync ||
                           call == SYS_fdatasync || call == SW_NOT_A_CALL;
}

static void interval(const struct sw_watcher_tick *tick)
{
    const struct sw_reading *before = tick->before, *now = tick->reading;
    const struct sw_settings *settings = &sw_agent.settings;
    if (now->time_ns <= before->time_ns)
        return;
    double polls = sw_counter_rate(before, now, SW_COUNTER_POLL_CALLS);
    struct sw_workload_interval latest = {
        .seconds = (double)(now->time_ns - before->time_ns) / SW_SECOND,
        .effort = {.cpu = sw_counter_rate(before, now, SW_COUNTER_CPU_NS) / SW_SECOND,
                   .lock_wait = sw_counter_rate(before, now, SW_COUNTER_LOCK_WAIT_NS) / SW_SECOND,
                   .calls = sw_counter_rate(before, now, SW_COUNTER_IO_CALLS) - polls,
                   .polls = polls,
                   .read_bytes = sw_counter_rate(before, now, SW_COUNTER_READ_BYTES),
                   .write_bytes = sw_counter_rate(before, now, SW_COUNTER_WRITE_BYTES)}};
    latest.strained =
        sw_counter_rate(before, now, SW_COUNTER_ALLOC_BYTES) > (double)settings->alloc_threshold ||
        (latest.effort.lock_wait > settings->contention_threshold &&
         now->value[SW_COUNTER_LOCK_WAITS] > before->value[SW_COUNTER_LOCK_WAITS]);
    int main_thread = (int)sw_process()->pid;
    /* An idle process has moved too little to matter, and should cost nothing. */
    if (!state.workload.has_been_calm || latest.effort.cpu > 0.001)
        add_main_thread_io(&latest, main_thread);
    if (!state.workload.has_been_calm) {
        latest.effort.queued = take_gain(&state.queued_ns, queued_ns()) / SW_SECOND / latest.seconds;
        add_main_thread_wait(&latest, main_thread);
    }
    sw_workload_add(&state.workload, &latest);
    sw_spins_look(before, now);
}

static enum sw_notice notice_for(const struct sw_case *self, int threshold_setting, uint64_t since_ns)
{
    if (sw_agent.settings.given[threshold_setting] || sw_spun_since(since_ns))
        return SW_NOTICE_NONE;
    switch (sw_workload_judge(&state.workload, self->head.kind == SW_INCIDENT_CONTENTION)) {
    case SW_WORKLOAD_BATCH:
        return SW_NOTICE_BATCH_JOB;
    case SW_WORKLOAD_LOADED:
        return SW_NOTICE_UNDER_LOAD;
    default:
        return SW_NOTICE_NONE;
    }
}

void sw_workload_review(struct sw_case *self, int threshold_setting, const struct sw_sustained *history)
{
    if (!history->above)
        return;
    self->expected = notice_for(self, threshold_setting, history->since_ns);
    if ((self->ongoing || self->capturing) && self->head.notice)
        sw_case_classify(self, self->expected);
}

void sw_workload_open(struct sw_case *self, unsigned counter, const struct sw_sustained *history)
{
    sw_case_open(self, counter, history->since_ns);
    if (!self->ongoing)
        sw_case_classify(self, self->expected);
}

bool sw_process_is_batch_job(void)
{
    return sw_workload_judge(&state.workload, false) == SW_WORKLOAD_BATCH;
}

const struct sw_feature sw_feature_workload = {.reset = reset, .interval = interval};
