/* Takes the snapshots that analyzers/detect/growth.h asks for, and reports growth that it confirms or use
 * that nears the memory limit. */
#include "agent/core/heap/heap_sampler.h"
#include "agent/watch/cases/growth_causes.h"
#include "agent/watch/cases/workload_rule.h"
#include "agent/watch/heap/jvm_heap.h"
#include "agent/watch/heap/residency.h"
#include "agent/watch/heap/snapshot.h"
#include "agent/watch/record/identity.h"
#include "analyzers/detect/growth.h"

/* Past the limit there is no time for leak.gap. */
#define HURRIED_GAP (100 * SW_MILLISECOND)
/* Use must fall to this share of the limit before the incident is over. */
#define RELIEF 0.9
/* A full cgroup is not blamed on a process that holds less than this share of it. */
#define MIN_SHARE_OF_CGROUP 0.1
/* A batch job that still builds up memory at this age is a problem until it stops or ends. */
#define BATCH_PATIENCE (60 * SW_SECOND)
/* Excusing growth takes more than excusing CPU use: a filter that mostly waits, or a server that has been
 * under load from its start, can leak. In cores, and in calls a second. */
#define BATCH_MIN_CPU 0.1
#define BATCH_MAX_POLLS 10

struct subject {
    struct sw_growth growth;
    struct sw_snapshot slots[SW_GROWTH_SLOTS];
    const struct sw_reading *reading;
};

struct leak {
    struct subject *subjects[SW_GROWTH_SUBJECTS]; /* made when first needed */
    struct sw_snapshot hurried[SW_GROWTH_MAX_SNAPSHOTS];
    uint32_t hurried_count;
    const struct subject *reported; /* whose growth the latest incident is about */
    enum sw_notice excuse;          /* for that growth, when it was last confirmed */
    bool awaits_work;               /* it stopped when the work did */
    bool over_limit, reached_limit; /* now, and at any time in the latest incident */
    uint64_t limit_quiet_until_ns;
};

static struct sw_leak_snapshot take(void *context, unsigned slot, uint64_t previous_ns)
{
    struct subject *subject = context;
    struct sw_snapshot *snapshot = &subject->slots[slot];
    sw_snapshot_take(snapshot, previous_ns, subject->reading);
    return (struct sw_leak_snapshot){snapshot->time_ns, SW_VECTOR_ITEMS(&snapshot->rows, struct sw_heap_row),
                                     SW_VECTOR_COUNT(&snapshot->rows, struct sw_heap_row)};
}

static void release(void *context, unsigned slot)
{
    sw_snapshot_free(&((struct subject *)context)->slots[slot]);
}

static struct subject *new_subject(enum sw_growth_subject which)
{
    const struct sw_settings *settings = &sw_agent.settings;
    struct subject *subject = sw_allocate(sizeof *subject);
    struct sw_growth_plan plan = {.subject = which,
                                  .growth = (double)settings->leak_growth,
                                  .for_ns = settings->leak_for,
                                  .gap_ns = settings->leak_gap,
                                  .interval_ns = settings->watch_interval,
                                  .snapshots = (unsigned)settings->leak_snapshots,
                                  .take = take,
                                  .release = release,
                                  .context = subject};
    if (subject)
        sw_growth_begin(&subject->growth, &plan);
    return subject;
}

/* Growth of a known cause that resumes within the cooldown is the same incident, ongoing again. */
static void open_case(struct sw_case *self, enum sw_counter counter, uint64_t began_ns)
{
    struct leak *leak = self->state;
    sw_case_resume_known_cause(self);
    sw_case_open(self, counter, began_ns);
    leak->reached_limit = leak->over_limit || (leak->reached_limit && self->ongoing);
    leak->awaits_work = false;
}

static const struct sw_snapshot *kept(const struct subject *subject, const struct sw_growth_lane *lane,
                                      unsigned i)
{
    return &subject->slots[sw_growth_slot(&subject->growth, lane, i)];
}

/* By how much the heap outweighs the mappings. */
static double heap_surplus(const struct sw_snapshot *snapshot)
{
    const struct sw_heap_row *rows = SW_VECTOR_ITEMS(&snapshot->rows, struct sw_heap_row);
    double surplus = 0;
    for (size_t i = 0; i < SW_VECTOR_COUNT(&snapshot->rows, struct sw_heap_row); i++)
        surplus += rows[i].source == SW_FROM_MALLOC ? (double)rows[i].bytes : -(double)rows[i].bytes;
    return surplus;
}

static enum sw_counter counter_that_grew(const struct subject *subject, const struct sw_growth_lane *lane)
{
    if (subject->growth.plan.subject == SW_GROWTH_OF_SURVIVORS)
        return SW_COUNTER_JVM_LIVE_BYTES;
    if (subject->growth.plan.subject == SW_GROWTH_OF_RESIDENT)
        return SW_COUNTER_ANONYMOUS_BYTES;
    bool mapped = heap_surplus(kept(subject, lane, lane->kept - 1)) < heap_surplus(kept(subject, lane, 0));
    return mapped ? SW_COUNTER_MAPPED_BYTES : SW_COUNTER_LIVE_BYTES;
}

static bool is_batch_job(const struct sw_reading *now)
{
    double life_ns = (double)(now->time_ns - sw_process_began_ns());
    return sw_process_is_batch_job() && (double)now->value[SW_COUNTER_CPU_NS] >= BATCH_MIN_CPU * life_ns &&
           (double)now->value[SW_COUNTER_POLL_CALLS] < BATCH_MAX_POLLS * life_ns / SW_SECOND;
}

static enum sw_notice excuse_for(const struct subject *subject)
{
    if (sw_agent.settings.given[SW_SETTING_leak_growth])
        return SW_NOTICE_NONE;
    if (is_batch_job(subject->reading))
        return SW_NOTICE_BATCH_JOB;
    return subject->growth.in_headroom ? SW_NOTICE_HEADROOM : SW_NOTICE_NONE;
}

static enum sw_notice notice_while_growing(const struct leak *leak, uint64_t now_ns)
{
    bool is_overdue = leak->excuse == SW_NOTICE_BATCH_JOB && now_ns - sw_process_began_ns() >= BATCH_PATIENCE;
    return is_overdue || leak->reached_limit ? SW_NOTICE_NONE : leak->excuse;
}

/* The snapshots show the cause only of growth that is counted. */
static void weigh_cause(struct sw_case *self, const struct subject *subject, bool all)
{
    const struct sw_growth_lane *lane = subject->growth.witness;
    const struct sw_snapshot *series[SW_GROWTH_MAX_SNAPSHOTS];
    for (unsigned i = 0; i < lane->kept; i++)
        series[i] = kept(subject, lane, i);
    if (subject->growth.plan.subject == SW_GROWTH_OF_COUNTED)
        sw_case_weigh_snapshots(self, series, lane->kept, all);
    else
        sw_case_clear_evidence(self);
}

static void report_growth(struct sw_case *self, const struct subject *subject)
{
    const struct sw_growth_lane *lane = subject->growth.witness;
    struct leak *leak = self->state;
    leak->reported = subject;
    open_case(self, counter_that_grew(subject, lane), lane->climb.foot.time_ns);
    sw_case_classify(self, notice_while_growing(leak, subject->reading->time_ns));
    self->head.tripped_ns = kept(subject, lane, 0)->time_ns;
    for (unsigned i = 0; i < lane->kept; i++)
        sw_snapshot_write(kept(subject, lane, i), self->number, i + 1, 0);
    weigh_cause(self, subject, true);
    sw_case_report(self, 0);
}

static void report_limit(struct sw_case *self, uint16_t flags)
{
    struct leak *leak = self->state;
    for (uint32_t i = 0; i < leak->hurried_count; i++) {
        sw_snapshot_write(&leak->hurried[i], self->number, i + 1, 0);
        sw_snapshot_free(&leak->hurried[i]);
    }
    leak->hurried_count = 0;
    sw_case_report(self, flags);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    struct leak *leak = self->state;
    struct sw_snapshot *next = &leak->hurried[leak->hurried_count];
    sw_snapshot_take(next, leak->hurried_count ? next[-1].time_ns : 0, latest);
    self->due_ns = next->time_ns + SW_MIN(sw_agent.settings.leak_gap, HURRIED_GAP);
    if (++leak->hurried_count == sw_agent.settings.leak_snapshots)
        report_limit(self, 0);
}

/* Snapshots that a suspicion has already taken reach further back than hurried ones, and cost no time. */
static bool report_limit_from_suspicion(struct sw_case *self, const struct sw_reading *now)
{
    const struct subject *subject = ((struct leak *)self->state)->subjects[SW_GROWTH_OF_COUNTED];
    for (unsigned i = 0; subject && i < subject->growth.lane_count; i++) {
        const struct sw_growth_lane *lane = &subject->growth.lanes[i];
        if (!lane->awake || lane->kept < 2)
            continue;
        for (unsigned n = 0; n < lane->kept; n++)
            sw_snapshot_write(kept(subject, lane, n), self->number, n + 1, 0);
        struct sw_snapshot last = {0};
        sw_snapshot_take(&last, kept(subject, lane, lane->kept - 1)->time_ns, now);
        /* A snapshot taken a moment after the last would seem to show a pause in growth. */
        if (last.time_ns - kept(subject, lane, lane->kept - 1)->time_ns >= lane->window_ns / 2)
            sw_snapshot_write(&last, self->number, lane->kept + 1, 0);
        sw_snapshot_free(&last);
        sw_case_report(self, 0);
        return true;
    }
    return false;
}

static bool still_growing(const struct leak *leak, bool at_exit)
{
    for (int i = 0; i < SW_GROWTH_SUBJECTS; i++) {
        const struct subject *subject = leak->subjects[i];
        if (subject && subject->growth.pace.lane && !(at_exit && sw_growth_had_stopped(&subject->growth)))
            return true;
    }
    return false;
}

static void judge_limit(struct sw_case *self, const struct sw_reading *now)
{
    struct leak *leak = self->state;
    sw_setting_LIMIT setting = sw_agent.settings.leak_limit;
    enum sw_counter counter = setting.bytes ? SW_COUNTER_RESIDENT_BYTES : SW_COUNTER_CGROUP_BYTES;
    double used = (double)now->value[counter], limit = (double)now->value[SW_COUNTER_MEMORY_LIMIT_BYTES];
    limit *= setting.bytes ? 1 : (double)setting.millionths / 1e6;
    if (leak->over_limit) {
        leak->over_limit = limit > 0 && used >= RELIEF * limit;
        if (!leak->over_limit && !still_growing(leak, false))
            sw_case_close(self, SW_PHASE_ENDED);
    } else if (limit > 0 && used >= limit && now->time_ns >= leak->limit_quiet_until_ns &&
               (double)now->value[SW_COUNTER_RESIDENT_BYTES] >= MIN_SHARE_OF_CGROUP * used) {
        leak->over_limit = true;
        leak->limit_quiet_until_ns = now->time_ns + self->settings->cooldown;
        sw_case_clear_evidence(self);
        self->value = used;
        self->threshold = limit;
        open_case(self, counter, now->time_ns);
        sw_case_classify(self, SW_NOTICE_NONE);
        if (!report_limit_from_suspicion(self, now))
            due(self, now);
    }
}

static enum sw_notice notice_after_growth(const struct leak *leak)
{
    if (!leak->reported || leak->reached_limit)
        return SW_NOTICE_NONE;
    enum sw_aftermath_verdict verdict = sw_aftermath_judge(&leak->reported->growth.aftermath);
    if (verdict == SW_WORK_STOPPED)
        return leak->excuse;
    return verdict == SW_GIVEN_BACK ? SW_NOTICE_GIVEN_BACK : SW_NOTICE_LEVELLED_OFF;
}

/* Only `levelled-off` passes --fail-on, so growth that stopped with the work is `ended`. */
static void close_case(struct sw_case *self)
{
    struct leak *leak = self->state;
    if (!self->ongoing)
        return;
    enum sw_notice notice = notice_after_growth(leak);
    leak->awaits_work = notice == SW_NOTICE_NONE;
    sw_case_classify(self, notice);
    sw_case_close(self, leak->awaits_work ? SW_PHASE_ENDED : SW_PHASE_LEVELLED_OFF);
}

/* A cache can fill just as the load pauses, and shows what it is when the load is back. Memory that is given
 * back only now proves nothing, since a program may free what it leaked as it shuts down. */
static void reconsider(struct sw_case *self)
{
    struct leak *leak = self->state;
    if (leak->awaits_work && notice_after_growth(leak) == SW_NOTICE_LEVELLED_OFF) {
        self->ongoing = true;
        close_case(self);
    }
}

static struct sw_growth_reading growth_reading(const struct sw_reading *now)
{
    const uint64_t *value = now->value;
    uint64_t room = 0, committed = 0, of_jvm = 0;
    for (size_t i = 0; i < sw_address_map.count; i++) {
        const struct sw_mapping *mapping = &sw_address_map.items[i];
        if (!sw_mapping_counts(mapping))
            continue;
        if (sw_jvm_owns(mapping)) {
            of_jvm += mapping->resident;
        } else {
            room += mapping->end - mapping->start;
            committed += mapping->was_reserved ? mapping->resident : 0;
        }
    }
    double mapped = SW_MAX((double)value[SW_COUNTER_MAPPED_BYTES] - (double)of_jvm, 0.0);
    double limit = (double)value[SW_COUNTER_MEMORY_LIMIT_BYTES];
    return (struct sw_growth_reading){
        .time_ns = now->time_ns,
        .counted = (double)value[SW_COUNTER_LIVE_BYTES] + mapped,
        .resident = (double)value[SW_COUNTER_ANONYMOUS_BYTES] - (double)of_jvm,
        .sample_bytes = (double)sw_heap_gap(),
        .survivors = (double)value[SW_COUNTER_JVM_LIVE_BYTES],
        .mapped = mapped,
        .mapped_room = (double)room,
        .resident_room = (double)value[SW_COUNTER_DATA_BYTES],
        .committed = (double)committed,
        .room_passes_limit =
            limit > 0 && (double)value[SW_COUNTER_RESIDENT_BYTES] + (double)room - mapped > limit,
        .work = {
            now->time_ns,
            {[SW_WORK_CPU_NS] = (double)value[SW_COUNTER_CPU_NS],
             [SW_WORK_IO_CALLS] = (double)value[SW_COUNTER_IO_CALLS] - (double)value[SW_COUNTER_POLL_CALLS],
             [SW_WORK_ALLOC_CALLS] = (double)value[SW_COUNTER_ALLOC_CALLS],
             [SW_WORK_ALLOC_BYTES] = (double)value[SW_COUNTER_ALLOC_BYTES]}}};
}

static void judge_growth(struct sw_case *self, struct subject *subject,
                         const struct sw_growth_reading *reading)
{
    struct leak *leak = self->state;
    enum sw_growth_change change = sw_growth_add(&subject->growth, reading);
    if (self->capturing)
        return;
    if (change >= SW_GROWTH_GOES_ON) {
        leak->excuse = excuse_for(subject);
        enum sw_notice expected = notice_while_growing(leak, reading->time_ns);
        if (self->ongoing)
            sw_case_classify(self, expected);
        self->value = subject->growth.witness->gain;
        self->threshold = subject->growth.plan.growth;
        weigh_cause(self, subject, false);
        if (change == SW_GROWTH_CONFIRMED || sw_case_may_open_for_evidence(self, expected))
            report_growth(self, subject);
    } else if (change == SW_GROWTH_LEVELLED_OFF && !leak->over_limit && !still_growing(leak, false)) {
        close_case(self);
    }
}

static void show(struct sw_case *self, const struct sw_growth *growth)
{
    const struct sw_growth_lane *lane = sw_growth_nearest(growth);
    self->value = lane->gain;
    self->threshold = growth->plan.growth;
    self->rising = self->value >= self->threshold;
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    (void)before;
    struct leak *leak = self->state;
    struct sw_growth_reading reading = growth_reading(now);
    for (enum sw_growth_subject which = 0; which < SW_GROWTH_SUBJECTS; which++) {
        if (!leak->subjects[which] && (which != SW_GROWTH_OF_SURVIVORS || reading.survivors > 0))
            leak->subjects[which] = new_subject(which);
        if (!leak->subjects[which])
            continue;
        leak->subjects[which]->reading = now;
        judge_growth(self, leak->subjects[which], &reading);
    }
    reconsider(self);
    if (!self->capturing)
        judge_limit(self, now);
    if (leak->subjects[SW_GROWTH_OF_COUNTED])
        show(self, &leak->subjects[SW_GROWTH_OF_COUNTED]->growth);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    (void)last;
    struct leak *leak = self->state;
    if (self->capturing)
        report_limit(self, SW_INCIDENT_CUT_SHORT);
    else if (!leak->over_limit && !still_growing(leak, true))
        close_case(self);
    else if (self->ongoing && !leak->reached_limit)
        sw_case_classify(self, leak->excuse);
}

const struct sw_rule sw_rule_leak = {
    .state_size = sizeof(struct leak),
    .unit = SW_UNIT_BYTES,
    .judge = judge,
    .due = due,
    .finish = finish,
};
