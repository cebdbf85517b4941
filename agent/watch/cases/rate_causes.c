#include "agent/watch/cases/rate_causes.h"

#include <string.h>

#include "agent/core/heap/heap_sampler.h"
#include "agent/watch/cases/known_causes.h"
#include "agent/watch/cpu/stack_causes.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/heap/alloc_profile.h"
#include "agent/watch/locks/lock_profile.h"

/* Evidence is judged in windows, and a cause is new once two in a row have shown it. */
struct window {
    bool listens, took_over;
    uint64_t began_ns, suspect, suspect_began_ns;
    double rate;
};

struct source {
    enum sw_incident_kind kind;
    const sw_setting_DURATION *for_ns;
    uint32_t min_samples;
    void (*listen)(struct sw_cause *cause); /* NULL to stop */
    void (*gather)(struct sw_cause *cause); /* at the end of a window */
    void (*look)(struct sw_cause *cause);
};

static struct sw_vector site_marks;

static void listen_to_cpu(struct sw_cause *cause)
{
    sw_cause_listen(SW_LISTENER_CPU, cause, 0);
}

static void listen_to_heap(struct sw_cause *cause)
{
    sw_heap_keep_totals(cause);
    if (cause)
        sw_sites_since(&site_marks, NULL);
    else
        sw_vector_free(&site_marks);
}

static void gather_sites(struct sw_cause *cause)
{
    struct sw_vector rows = {0};
    sw_sites_since(&site_marks, &rows);
    const struct sw_site_row *row = SW_VECTOR_ITEMS(&rows, struct sw_site_row);
    for (size_t i = 0; i < SW_VECTOR_COUNT(&rows, struct sw_site_row); i++)
        sw_cause_add_stack(cause, row[i].stack, (double)row[i].bytes);
    sw_vector_free(&rows);
}

static void look_at_waiters(struct sw_cause *cause)
{
    struct sw_call call;
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread) && sw_lock_wait_in_progress(thread, &call)) {
            sw_cause_add_sample(cause, (double)sw_look_gap_ns());
            sw_cause_add_key(cause, call.object);
        }
}

static const struct source sources[] = {
    {SW_INCIDENT_CPU, &sw_agent.settings.cpu_for, 12, listen_to_cpu, NULL, NULL},
    {SW_INCIDENT_ALLOC, &sw_agent.settings.alloc_for, 0, listen_to_heap, gather_sites, NULL},
    {SW_INCIDENT_CONTENTION, &sw_agent.settings.contention_for, 8, NULL, NULL, look_at_waiters},
};
static struct window windows[SW_COUNT_OF(sources)];
static uint32_t notices[SW_COUNT_OF(sources)], promoted[SW_COUNT_OF(sources)]; /* incidents' numbers */

static const struct source *source_of(const struct sw_case *self)
{
    for (size_t i = 0; i < SW_COUNT_OF(sources); i++)
        if (sources[i].kind == self->head.kind)
            return &sources[i];
    return NULL;
}

static void begin_window(struct sw_case *self, const struct source *source, bool listens)
{
    windows[source - sources] = (struct window){.listens = listens, .began_ns = sw_now()};
    self->new_key = 0;
    struct sw_cause *cause = sw_case_clear_evidence(self);
    if (source->listen)
        source->listen(listens ? cause : NULL);
}

void sw_rate_causes_begin(void)
{
    memset(windows, 0, sizeof windows);
    memset(notices, 0, sizeof notices);
    memset(promoted, 0, sizeof promoted);
    site_marks = (struct sw_vector){0};
    sw_heap_keep_totals(false);
    for (enum sw_cpu_listener listener = 0; listener < SW_LISTENER_COUNT; listener++)
        sw_cause_listen(listener, NULL, 0);
}

static void judge_window(struct sw_case *self, const struct source *source, uint64_t now)
{
    struct window *window = &windows[source - sources];
    struct sw_cause *seen = sw_case_evidence(self);
    if (now <= window->began_ns + *source->for_ns / 2 || seen->samples < source->min_samples)
        return;
    if (source->gather)
        source->gather(seen);
    sw_case_review_causes(self);
    window->rate = seen->total * SW_SECOND / (double)(now - window->began_ns);
    uint64_t key = sw_case_new_key(self, window->rate, window->suspect);
    bool again = key && sw_cause_share(seen, window->suspect) >= sw_cause_share(seen, key) / 2;
    self->new_key = again ? key : 0;
    /* The evidence stays while it is new, since opening compares the earlier causes with it. */
    if (!again)
        sw_case_clear_evidence(self);
    else if (!sw_case_may_open(self))
        begin_window(self, source, true);
    window->suspect = key;
    if (!self->new_key)
        window->suspect_began_ns = window->began_ns;
    window->began_ns = now;
    window->took_over = self->new_key && self->ongoing;
}

/* A notice that turns into a problem is captured again, once, since its evidence is of the expected work. */
static void follow_severity(struct sw_case *self, size_t index)
{
    if (self->head.notice) {
        notices[index] = self->number;
    } else if (self->ongoing && notices[index] == self->number && promoted[index] != self->number) {
        promoted[index] = self->number;
        self->quiet_until_ns = 0;
    }
}

void sw_rate_causes_look(struct sw_case *self, uint64_t now)
{
    const struct source *source = source_of(self);
    if (!source)
        return;
    if (!self->capturing)
        follow_severity(self, (size_t)(source - sources));
    /* The phases of a batch job are all one notice. */
    bool is_expected = self->expected || (self->ongoing && self->head.notice);
    bool listens = self->capturing || (self->rising && !is_expected && sw_case_is_cooling(self));
    if (listens != windows[source - sources].listens)
        begin_window(self, source, listens);
    if (listens && source->look)
        source->look(sw_case_evidence(self));
    if (listens && !self->capturing && !self->new_key)
        judge_window(self, source, now);
}

void sw_rate_causes_open(struct sw_case *self)
{
    const struct source *source = source_of(self);
    if (!source)
        return;
    /* The rule's own figures reach back to the cause before. */
    const struct window *window = &windows[source - sources];
    if (window->took_over && !self->ongoing) {
        self->head.began_ns = SW_MAX(self->head.began_ns, window->suspect_began_ns);
        self->head.value = window->rate;
    }
    begin_window(self, source, true);
}

void sw_rate_causes_report(struct sw_case *self)
{
    const struct source *source = source_of(self);
    if (!source)
        return;
    if (source->gather)
        source->gather(sw_case_evidence(self));
    windows[source - sources] = (struct window){.listens = true, .began_ns = sw_now()};
}
