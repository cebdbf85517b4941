/* Each thread's state, stack, and locks held and wanted. */
#include <stdlib.h>

#include "analyzers/diagnose/requests.h"
#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/waits.h"

static const char *state_of(const struct sw_waiter *thread)
{
    if (sw_waiter_is_gone(thread))
        return "gone";
    return thread->row->flags & SW_STATE_SEEN_RUNNING   ? "running"
           : thread->row->flags & SW_STATE_SEEN_BLOCKED ? "blocked"
                                                        : "unknown";
}

/* Gives the threads that have no stack that of their latest CPU sample. */
static void take_sampled_stacks(struct sw_diagnosis *diagnosis, struct sw_waits *waits)
{
    const struct sw_incident_head *head = &diagnosis->incident->head;
    const sw_sample_list *samples = &diagnosis->recording->samples[SW_EVENT_CPU];
    struct sw_map latest = {0};
    SW_EACH(sample, samples) {
        if (sample->time_ns < head->tripped_ns || sample->time_ns > head->captured_ns || !sample->tid)
            continue;
        uint64_t *place = sw_map_at(&latest, sample->tid);
        if (!*place || samples->items[*place - 1].time_ns < sample->time_ns)
            *place = (uint64_t)(sample - samples->items) + 1;
    }
    for (struct sw_waiter *thread = waits->threads; thread < waits->threads + waits->thread_count; thread++) {
        uint64_t place = thread->row->stack ? 0 : sw_map_get(&latest, thread->row->tid);
        if (place)
            thread->trace = sw_diagnosis_trace(diagnosis, samples->items[place - 1].stack);
    }
    sw_map_free(&latest);
}

static void describe_wait(struct sw_diagnosis *diagnosis, const struct sw_waiter *thread)
{
    const struct sw_thread_state_row *row = thread->row;
    SW_AUTO_FREE char *target = sw_wait_target_text(diagnosis, row->tid, NULL);
    const char *activity = target ?: sw_wait_words(row->wait_kind).activity;
    if (!activity)
        return;
    bool joins = row->wait_kind == SW_WAIT_JOIN;
    const char *object = joins && !thread->owner ? "a thread to end"
                         : thread->wants         ? thread->wants->name
                                                 : "";
    SW_AUTO_FREE char *owner =
        thread->owner && !joins ? sw_format(", behind %s", thread->owner->label.text) : sw_copy_text("");
    SW_AUTO_FREE char *time =
        row->waited_ns >= 1000000
            ? sw_format("; %s%s so far", row->flags & SW_STATE_WAITED_AT_LEAST ? "at least " : "",
                        sw_format_duration((double)row->waited_ns).text)
            : sw_copy_text("");
    sw_add_row(diagnosis, "  %s%s%s%s%s", activity, *object ? " " : "", object, owner, time);
}

static void describe_thread(struct sw_diagnosis *diagnosis, const struct sw_waiter *thread)
{
    sw_add_paragraph(diagnosis);
    sw_add_row(diagnosis, "%s: %s", thread->label.text, state_of(thread));
    describe_wait(diagnosis, thread);
    SW_EACH(held, &thread->holds) {
        const struct sw_lock *lock = *held;
        if (lock->kind == SW_WAIT_ONCE) {
            sw_add_row(diagnosis, "  runs the routine of once control %s", lock->name);
            continue;
        }
        SW_AUTO_FREE char *place =
            lock->taken ? sw_lock_taken_text(lock, NULL) : sw_copy_text("an unknown place");
        sw_add_row(diagnosis, "  holds %s%s, taken in %s", lock->name,
                   lock->kind == SW_WAIT_READ_LOCK ? " for reading" : "", place);
    }
    for (size_t i = 0; !sw_waiter_is_gone(thread) && i < thread->trace->depth; i++) {
        SW_AUTO_FREE char *frame = sw_frame_text(&thread->trace->frames[i]);
        sw_add_row(diagnosis, "    %s", frame);
    }
}

void sw_diagnose_thread_dump(struct sw_diagnosis *diagnosis)
{
    struct sw_waits waits;
    size_t alive = 0, running = 0, after_locks = 0;
    diagnosis->title = "THREADS";
    diagnosis->profile = (struct sw_profile){.unit = SW_UNIT_COUNT, .counted = "threads"};
    sw_waits_read(&waits, diagnosis);
    take_sampled_stacks(diagnosis, &waits);
    for (struct sw_waiter *thread = waits.threads; thread < waits.threads + waits.thread_count; thread++) {
        if (!SW_WANTS_AN_OBJECT(thread->row->wait_kind))
            thread->wants = NULL;
        describe_thread(diagnosis, thread);
        if (sw_waiter_is_gone(thread))
            continue;
        sw_weigh_thread(diagnosis, thread->trace, 1, thread->row->tid);
        alive++;
        running += !!(thread->row->flags & SW_STATE_SEEN_RUNNING);
        after_locks += SW_IS_LOCK_WAIT(thread->row->wait_kind);
    }
    for (struct sw_waiter *thread = waits.threads; thread < waits.threads + waits.thread_count; thread++) {
        if (sw_waiter_is_gone(thread))
            continue;
        json_t *row = sw_add_culprit(diagnosis, thread->trace, 1);
        sw_waiter_json(row, thread);
        free(sw_wait_target_text(diagnosis, thread->row->tid, row));
        sw_json_set_text(row, "state", state_of(thread));
    }
    diagnosis->summary =
        alive ? sw_format("%zu thread%s: %zu seen running, %zu waiting for a lock", alive, sw_plural(alive),
                          running, after_locks)
              : sw_copy_text("the dump is empty: the agent could not list the threads in /proc");
    sw_waits_free(&waits);
}
