/* A [rule NAME]: a threshold on any counter. Each has a case of its own. */
#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/program/meters.h"
#include "agent/settings/named_rules.h"
#include "agent/watch/cases/capture.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/io/census.h"
#include "agent/watch/record/writer.h"
#include "agent/watch/totals/meters.h"
#include "analyzers/detect/crossing.h"

/* A process that uses less of a core would leave a CPU profile empty. */
#define MIN_CPU_SHARE 0.02

struct watch {
    struct sw_rule_head head;
    unsigned counter; /* SW_COUNTER_NONE for a meter */
    bool unusable;
    bool went_on, fell_back; /* in some interval of the capture */
    char measured[SW_RULE_COUNTER_SIZE + sizeof ".count"];
    struct sw_crossing_terms terms;
    struct sw_crossing crossing;
    struct sw_capture capture;
};

static void write_rule(const struct watch *watch)
{
    sw_write_record(SW_RECORD_RULE, 0, &watch->head, NULL, 0);
}

/* A meter's scale is known only once the program has used it. */
static void take_scale(struct sw_case *self, struct sw_scale scale, bool estimate)
{
    struct watch *watch = self->state;
    char sentence[256];
    struct sw_phrase fault = sw_phrase_in(sentence, sizeof sentence);
    watch->terms.sort = scale.per_second           ? SW_OF_RATE
                        : scale.unit == SW_UNIT_NS ? SW_OF_DURATIONS
                                                   : SW_OF_LEVEL;
    watch->unusable = !sw_named_rule_threshold(self->named, &scale, &self->threshold, &fault);
    if (watch->unusable)
        sw_note(SW_NOTE_BAD_SETTING, "rule %s is off: %s", watch->head.name, sentence);
    watch->terms.threshold = self->threshold;
    watch->head.unit = scale.unit;
    watch->head.flags = (watch->head.flags & ~SW_RULE_UNSEEN) | (watch->unusable ? SW_RULE_UNSUITED : 0);
    watch->head.flags |= (scale.per_second ? SW_RULE_PER_SECOND : 0) | (estimate ? SW_RULE_ESTIMATE : 0);
}

static void begin(struct sw_case *self)
{
    struct watch *watch = self->state;
    const struct sw_named_rule *rule = self->named;
    watch->counter = sw_named_rule_counter(rule);
    watch->terms = (struct sw_crossing_terms){.below = *rule->rule_below, .for_ns = rule->rule_for};
    watch->head.for_ns = rule->rule_for;
    watch->head.flags = SW_RULE_UNSEEN | (watch->terms.below ? SW_RULE_BELOW : 0);
    sw_put_text(watch->head.name, sizeof watch->head.name, "%s", self->name);
    bool built_in = watch->counter != SW_COUNTER_NONE;
    sw_put_text(watch->head.counter, sizeof watch->head.counter, "%s",
                built_in ? sw_counters[watch->counter].name : rule->rule_counter);
    self->subject = watch->head.name;
    self->counter_name = watch->head.counter;
    if (built_in)
        take_scale(self, sw_counter_scale(watch->counter), sw_counters[watch->counter].estimate);
    else
        write_rule(watch);
}

static bool learn_meter(struct sw_case *self)
{
    struct watch *watch = self->state;
    const struct sw_named_rule *rule = self->named;
    struct sw_meter_measure measure;
    /* A forked child is judged only by meters that it has used itself, not by those that it inherited. */
    if (!sw_meter_was_used(sw_meter_behind(rule->rule_counter)))
        return false;
    /* For a span, a threshold that is a rate can only mean how often the span ends. */
    bool is_rate = strchr(watch->terms.below ? rule->rule_below : rule->rule_above, '/');
    sw_put_text(watch->measured, sizeof watch->measured, "%s.count", rule->rule_counter);
    if (!is_rate || !sw_meter_measure(watch->measured, &measure)) {
        watch->measured[strlen(rule->rule_counter)] = '\0';
        if (!sw_meter_measure(watch->measured, &measure))
            return false;
    }
    take_scale(self, (struct sw_scale){measure.unit, measure.per_second, measure.unit == SW_UNIT_COUNT},
               measure.estimate);
    write_rule(watch);
    /* A counter that began within this interval would seem slower than it is. */
    return !(watch->terms.below && measure.per_second);
}

static bool measure(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now,
                    double *value)
{
    struct watch *watch = self->state;
    if (watch->counter != SW_COUNTER_NONE) {
        *value = watch->terms.sort == SW_OF_RATE ? sw_counter_rate(before, now, watch->counter)
                                                 : (double)now->value[watch->counter];
        return true;
    }
    struct sw_meter_measure meter;
    if ((watch->head.flags & SW_RULE_UNSEEN && !learn_meter(self)) ||
        !sw_meter_measure(watch->measured, &meter))
        return false;
    *value = meter.value;
    return __builtin_isfinite(*value);
}

static const char *usual_event(const struct watch *watch, double cpu_share)
{
    /* Slow work is as often waiting as computing. */
    if (watch->terms.sort == (watch->terms.below ? SW_OF_RATE : SW_OF_DURATIONS))
        return "wall";
    switch (watch->counter) {
    case SW_COUNTER_RESIDENT_BYTES:
    case SW_COUNTER_LIVE_BYTES:
    case SW_COUNTER_MAPPED_BYTES:
    case SW_COUNTER_CGROUP_BYTES:
    case SW_COUNTER_ANONYMOUS_BYTES:
        return "heap";
    case SW_COUNTER_ALLOC_CALLS:
    case SW_COUNTER_ALLOC_BYTES:
        return "alloc";
    case SW_COUNTER_LOCK_WAITS:
    case SW_COUNTER_LOCK_WAIT_NS:
        return "lock";
    case SW_COUNTER_IO_CALLS:
    case SW_COUNTER_READ_BYTES:
    case SW_COUNTER_WRITE_BYTES:
        return "io";
    case SW_COUNTER_MINOR_FAULTS:
        return "page-faults";
    case SW_COUNTER_MAJOR_FAULTS:
        return "major-faults";
    case SW_COUNTER_THREADS:
    case SW_COUNTER_UNJOINED_THREADS:
    case SW_COUNTER_DESCRIPTORS:
        return SW_THREAD_DUMP_NAME;
    case SW_COUNTER_NONE:
        return cpu_share < MIN_CPU_SHARE ? "wall" : "cpu";
    default:
        return "cpu";
    }
}

static void write_tripped(const struct sw_case *self)
{
    const struct watch *watch = self->state;
    const char *patterns = self->settings->suppress;
    sw_write_record(SW_RECORD_RULE_TRIPPED, self->number, &watch->head, patterns, strlen(patterns) + 1);
}

/* Too many descriptors or threads are best explained by who made them, which is known if their kind is on. */
static bool report_census(struct sw_case *self)
{
    const struct watch *watch = self->state;
    const struct sw_kind_settings *kinds = sw_agent.settings.kinds;
    bool descriptors = watch->counter == SW_COUNTER_DESCRIPTORS && kinds[SW_INCIDENT_FD].enabled;
    bool threads = watch->counter == SW_COUNTER_THREADS || watch->counter == SW_COUNTER_UNJOINED_THREADS;
    if (*self->named->rule_event || watch->terms.below || !(descriptors || threads))
        return false;
    struct sw_census census = {0};
    sw_case_open(self, watch->counter, watch->crossing.past.since_ns);
    sw_messages_collect();
    (descriptors ? sw_census_count_descriptors : sw_census_count_threads)(&census);
    sw_census_write(&census, self->number, &(struct sw_pile_head){.count = (uint64_t)self->value});
    sw_vector_free(&census.rows);
    write_tripped(self);
    sw_case_report(self, 0);
    return true;
}

static const char *begin_capture(struct sw_case *self, const char *event)
{
    struct watch *watch = self->state;
    struct sw_capture_request request = {0};
    sw_put_text(request.name, sizeof request.name, "%s", event);
    return sw_capture_begin(self, &watch->capture, &request, watch->counter, watch->crossing.past.since_ns);
}

/* An event that cannot be sampled must not lose the incident. */
static void trip(struct sw_case *self, double cpu_share)
{
    if (report_census(self))
        return;
    struct watch *watch = self->state;
    watch->went_on = watch->fell_back = false;
    const char *asked = self->named->rule_event;
    const char *refusal = *asked ? begin_capture(self, asked) : NULL;
    if (refusal)
        sw_note(SW_NOTE_FEATURE_OFF, "rule %s captures another event: %s", self->name, refusal);
    watch->head.flags =
        self->capturing ? watch->head.flags & ~SW_RULE_AUTO : watch->head.flags | SW_RULE_AUTO;
    if (!self->capturing && begin_capture(self, usual_event(watch, cpu_share)))
        begin_capture(self, "cpu");
}

static void write_bystanders(const struct sw_case *self, uint32_t meter)
{
    struct sw_vector rows = {0};
    SW_EACH_THREAD(thread) {
        bool stands_by = sw_thread_known(thread) && !sw_meter_concerns(meter, thread);
        struct sw_thread_state_row *row = stands_by ? SW_VECTOR_ADD(&rows, struct sw_thread_state_row) : NULL;
        if (row)
            *row = sw_thread_state(thread);
    }
    sw_write_record(SW_RECORD_THREAD_STATES, self->number, NULL, rows.bytes,
                    SW_VECTOR_COUNT(&rows, struct sw_thread_state_row));
    sw_vector_free(&rows);
}

static void end_capture(struct sw_case *self, uint16_t flags)
{
    struct watch *watch = self->state;
    uint32_t meter = watch->counter == SW_COUNTER_NONE ? sw_meter_behind(watch->measured) : SW_NO_METER;
    if (meter != SW_NO_METER && watch->head.flags & SW_RULE_AUTO &&
        watch->capture.head.event == SW_EVENT_WALL)
        write_bystanders(self, meter);
    write_tripped(self);
    sw_capture_end(self, &watch->capture,
                   flags | (watch->fell_back && !watch->went_on ? SW_INCIDENT_PASSED : 0));
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    if (sw_capture_advance(self, &((struct watch *)self->state)->capture, latest))
        end_capture(self, 0);
}

static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now)
{
    struct watch *watch = self->state;
    double value;
    if (!measure(self, before, now, &value) || watch->unusable)
        return;
    enum sw_sustained_verdict verdict =
        sw_crossing_add(&watch->crossing, &watch->terms, before->time_ns, now->time_ns, value);
    self->value = watch->crossing.value;
    self->rising = watch->crossing.past.above;
    watch->went_on |= self->rising;
    watch->fell_back |= !self->rising;
    /* The value is back to normal, and capturing on would only dilute the evidence. */
    if (verdict == SW_STAYS_BELOW && self->capturing)
        due(self, now);
    if (verdict == SW_STAYS_BELOW && !self->capturing)
        sw_case_close(self, SW_PHASE_ENDED);
    else if (verdict == SW_STAYS_ABOVE && sw_case_may_open(self))
        trip(self, sw_counter_rate(before, now, SW_COUNTER_CPU_NS) / SW_SECOND);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    struct watch *watch = self->state;
    if (self->capturing && watch->capture.head.event == SW_EVENT_HEAP)
        due(self, last);
    if (self->capturing)
        end_capture(self, SW_INCIDENT_CUT_SHORT);
    if (!self->rising)
        sw_case_close(self, SW_PHASE_ENDED);
    if (watch->head.flags & SW_RULE_UNSEEN && sw_meter_behind(watch->head.counter) != SW_NO_METER) {
        struct watch seen = *watch;
        seen.head.flags &= ~SW_RULE_UNSEEN;
        write_rule(&seen);
    }
}

static void describe(const struct sw_case *self, struct sw_ring_rule *out)
{
    const struct watch *watch = self->state;
    out->unit = (uint8_t)watch->head.unit;
    out->per_second = !!(watch->head.flags & SW_RULE_PER_SECOND);
    out->flags = (uint8_t)(watch->head.flags & (SW_RULE_BELOW | SW_RULE_UNSEEN));
    if (watch->unusable)
        out->state = SW_RULE_STATE_OFF;
}

const struct sw_rule sw_rule_rule = {
    .state_size = sizeof(struct watch),
    .begin = begin,
    .judge = judge,
    .due = due,
    .finish = finish,
    .describe = describe,
};
