/* Takes the snapshots that analyzers/detect/growth.h asks for, and reports growth that it confirms or use
 * that nears the memory limit. */
#include "agent/core/heap/heap_sampler.h"
#include "agent/watch/cases/cases.h"
#include "agent/watch/heap/snapshot.h"
#include "analyzers/detect/growth.h"

/* Past the limit there is no time for leak.gap. */
#define HURRIED_GAP (100 * SW_MILLISECOND)
/* Use must fall to this share of the limit before the incident is over. */
#define RELIEF 0.9
/* A full cgroup is not blamed on a process that holds less than this share of it. */
#define MIN_SHARE_OF_CGROUP 0.1

enum { SUBJECTS = SW_GROWTH_OF_RESIDENT + 1 };

struct subject {
    struct sw_growth growth;
    struct sw_snapshot slots[SW_GROWTH_SLOTS];
    const struct sw_reading *reading;
};

struct leak {
    struct subject *subjects[SUBJECTS]; /* made when first needed */
    struct sw_snapshot hurried[SW_GROWTH_MAX_SNAPSHOTS];
    uint32_t hurried_count;
    bool over_limit;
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

/* Growth that resumes within the cooldown is the same incident, ongoing again. */
static void open_case(struct sw_case *self, enum sw_counter counter, uint64_t began_ns)
{
    self->ongoing |= !sw_case_may_open(self);
    sw_case_open(self, counter, began_ns);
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
    if (subject->growth.plan.subject == SW_GROWTH_OF_RESIDENT)
        return SW_COUNTER_ANONYMOUS_BYTES;
    bool mapped = heap_surplus(kept(subject, lane, lane->kept - 1)) < heap_surplus(kept(subject, lane, 0));
    return mapped ? SW_COUNTER_MAPPED_BYTES : SW_COUNTER_LIVE_BYTES;
}

static void report_growth(struct sw_case *self, const struct subject *subject)
{
    const struct sw_growth_lane *lane = subject->growth.witness;
    self->value = lane->gain;
    self->threshold = sw_growth_threshold(&subject->growth, lane);
    open_case(self, counter_that_grew(subject, lane), lane->climb.foot.time_ns);
    self->head.tripped_ns = kept(subject, lane, 0)->time_ns;
    for (unsigned i = 0; i < lane->kept; i++)
        sw_snapshot_write(kept(subject, lane, i), self->number, i + 1, 0);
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
    for (int i = 0; i < SUBJECTS; i++) {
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
        self->value = used;
        self->threshold = limit;
        open_case(self, counter, now->time_ns);
        if (!report_limit_from_suspicion(self, now))
            due(self, now);
    }
}

static void judge_growth(struct sw_case *self, struct subject *subject, const struct sw_reading *now)
{
    struct leak *leak = self->state;
    struct sw_growth_reading reading = {
        .time_ns = now->time_ns,
        .counted = (double)(now->value[SW_COUNTER_LIVE_BYTES] + now->value[SW_COUNTER_MAPPED_BYTES]),
        .resident = (double)now->value[SW_COUNTER_ANONYMOUS_BYTES],
        .sample_bytes = (double)sw_heap_gap()};
    subject->reading = now;
    enum sw_growth_change change = sw_growth_add(&subject->growth, &reading);
    if (self->capturing)
        return;
    if (change == SW_GROWTH_CONFIRMED || (change == SW_GROWTH_GOES_ON && sw_case_may_open(self)))
        report_growth(self, subject);
    else if (change == SW_GROWTH_LEVELLED_OFF && !leak->over_limit && !still_growing(leak, false))
        sw_case_close(self, SW_PHASE_LEVELLED_OFF);
}

static void show(struct sw_case *self, const struct sw_growth *growth)
{
    const struct sw_growth_lane *lane = sw_growth_nearest(growth);
    self->value = lane->gain;
    self->threshold = sw_growth_threshold(growth, lane);
    self->rising = self->value >= self->threshold;
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    (void)before;
    struct leak *leak = self->state;
    for (enum sw_growth_subject which = 0; which <= SW_GROWTH_OF_RESIDENT; which++) {
        if (!leak->subjects[which])
            leak->subjects[which] = new_subject(which);
        if (leak->subjects[which])
            judge_growth(self, leak->subjects[which], now);
    }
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
        sw_case_close(self, SW_PHASE_LEVELLED_OFF);
}

const struct sw_rule sw_rule_leak = {
    .state_size = sizeof(struct leak),
    .unit = SW_UNIT_BYTES,
    .judge = judge,
    .due = due,
    .finish = finish,
};
