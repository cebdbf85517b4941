/* Each thread's state, stack, and locks held and wanted. */
#include <stdlib.h>

#include "analyzers/diagnose/requests.h"
#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/waits.h"

static const char *const activities[] = {
    [SW_WAIT_MUTEX] = "waits for mutex",
    [SW_WAIT_READ_LOCK] = "waits for read lock",
    [SW_WAIT_WRITE_LOCK] = "waits for write lock",
    [SW_WAIT_SPIN_LOCK] = "spins for lock",
    [SW_WAIT_ONCE] = "waits for once control",
    [SW_WAIT_TIMED_LOCK] = "waits with a timeout for lock",
    [SW_WAIT_CONDITION] = "waits on a condition",
    [SW_WAIT_TIMED_CONDITION] = "waits on a condition, with a timeout",
    [SW_WAIT_JOIN] = "waits for",
    [SW_WAIT_SEMAPHORE] = "waits for semaphore",
    [SW_WAIT_BARRIER] = "waits at barrier",
    [SW_WAIT_READ] = "reads",
    [SW_WAIT_WRITE] = "writes",
    [SW_WAIT_OPEN] = "opens a file",
    [SW_WAIT_CLOSE] = "closes a file",
    [SW_WAIT_SYNC] = "syncs a file",
    [SW_WAIT_CONNECT] = "connects",
    [SW_WAIT_ACCEPT] = "waits for a connection",
    [SW_WAIT_POLL] = "polls",
};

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
            thread->trace =
                sw_trace_of(&diagnosis->tracer, diagnosis->recording, samples->items[place - 1].stack);
    }
    sw_map_free(&latest);
}

static void write_wait(FILE *out, const struct sw_waiter *thread)
{
    const struct sw_thread_state_row *row = thread->row;
    if (row->wait_kind >= SW_COUNT_OF(activities) || !activities[row->wait_kind])
        return;
    bool joins = row->wait_kind == SW_WAIT_JOIN;
    const char *object = joins && !thread->owner ? "a thread to end"
                         : thread->wants         ? thread->wants->name
                                                 : "";
    char *owner = thread->owner && !joins ? sw_format(", behind \"%s\" (tid %u)", thread->owner->name.text,
                                                      thread->owner->row->tid)
                                          : sw_copy_text("");
    char *time = row->waited_ns >= 1000000
                     ? sw_format("; %s%s so far", row->flags & SW_STATE_WAITED_AT_LEAST ? "at least " : "",
                                 sw_format_duration((double)row->waited_ns).text)
                     : sw_copy_text("");
    sw_text_line(out, "    %s%s%s%s%s", activities[row->wait_kind], *object ? " " : "", object, owner, time);
    free(time);
    free(owner);
}

static void write_thread(FILE *out, const struct sw_waiter *thread)
{
    fputc('\n', out);
    sw_text_line(out, "  \"%s\" (tid %u): %s", thread->name.text, thread->row->tid, state_of(thread));
    write_wait(out, thread);
    SW_EACH(held, &thread->holds) {
        const struct sw_lock *lock = *held;
        char *place = lock->taken ? sw_lock_taken_text(lock, NULL) : sw_copy_text("an unknown place");
        sw_text_line(out, "    holds %s%s, taken in %s", lock->name,
                     lock->kind == SW_WAIT_READ_LOCK ? " for reading" : "", place);
        free(place);
    }
    for (size_t i = 0; !sw_waiter_is_gone(thread) && i < thread->trace->depth; i++) {
        char *frame = sw_frame_text(&thread->trace->frames[i]);
        sw_text_line(out, "      %s", frame);
        free(frame);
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
        write_thread(diagnosis->body, thread);
        if (sw_waiter_is_gone(thread))
            continue;
        sw_profile_add_in_thread(&diagnosis->profile, thread->trace, 1, diagnosis->recording,
                                 thread->row->tid);
        alive++;
        running += !!(thread->row->flags & SW_STATE_SEEN_RUNNING);
        after_locks += SW_IS_LOCK_WAIT(thread->row->wait_kind);
    }
    for (struct sw_waiter *thread = waits.threads; thread < waits.threads + waits.thread_count; thread++) {
        if (sw_waiter_is_gone(thread))
            continue;
        json_t *row = sw_add_culprit(diagnosis, thread->trace, 1);
        sw_waiter_json(row, thread);
        sw_json_set_text(row, "state", state_of(thread));
    }
    diagnosis->summary =
        alive ? sw_format("%zu thread%s: %zu seen running, %zu waiting for a lock", alive, sw_plural(alive),
                          running, after_locks)
              : sw_copy_text("the dump is empty: the agent could not list the threads in /proc");
    sw_waits_free(&waits);
}
