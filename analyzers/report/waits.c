#include "analyzers/report/waits.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzers/report/draw/lock_graph.h"
#include "analyzers/report/sections.h"

#define CALLERS_SHOWN 3

struct reading {
    struct sw_waits *waits;
    struct sw_diagnosis *diagnosis;
    struct sw_map by_tid, by_object;
};

static const char *sort_name(uint8_t wait_kind)
{
    static const char *const names[] = {[SW_WAIT_MUTEX] = "mutex",
                                        [SW_WAIT_READ_LOCK] = "read lock",
                                        [SW_WAIT_WRITE_LOCK] = "write lock",
                                        [SW_WAIT_SPIN_LOCK] = "spin lock"};
    return wait_kind < SW_COUNT_OF(names) && names[wait_kind] ? names[wait_kind] : "lock";
}

char *sw_lock_name(const struct sw_diagnosis *diagnosis, uint64_t object)
{
    const char *symbol = sw_symbols_data(diagnosis->tracer.symbols, diagnosis->recording, object);
    if (symbol)
        return sw_copy_text(symbol);
    const struct sw_module *module = sw_recording_module(diagnosis->recording, SW_FRAME_MODULE(object));
    return sw_format("%s%s0x%" PRIx64, module ? module->name : "", module ? "+" : "",
                     (uint64_t)SW_FRAME_ADDRESS(object));
}

static struct sw_lock *lock_at(struct reading *reading, uint64_t object, uint8_t wait_kind)
{
    struct sw_waits *waits = reading->waits;
    uint64_t *place = sw_map_at(&reading->by_object, object);
    if (!*place) {
        struct sw_lock *lock = sw_alloc(1, sizeof *lock);
        *lock = (struct sw_lock){.name = sw_lock_name(reading->diagnosis, object),
                                 .sort = sort_name(wait_kind),
                                 .index = waits->locks.count};
        *SW_PUSH(&waits->locks) = lock;
        *place = waits->locks.count;
    }
    return waits->locks.items[*place - 1];
}

static struct sw_waiter *thread_with(const struct reading *reading, uint32_t tid)
{
    uint64_t place = sw_map_get(&reading->by_tid, tid);
    return tid && place ? &reading->waits->threads[place - 1] : NULL;
}

static bool give(struct sw_lock *lock, struct sw_waiter *holder)
{
    if (!holder || lock->holder)
        return false;
    lock->holder = holder;
    *SW_PUSH(&holder->holds) = lock;
    return true;
}

static void read_held_locks(struct reading *reading, const struct sw_evidence *held)
{
    struct sw_diagnosis *diagnosis = reading->diagnosis;
    for (size_t i = 0; held && i < held->row_count; i++) {
        const struct sw_held_lock_row *row = (const struct sw_held_lock_row *)held->rows + i;
        struct sw_lock *lock = lock_at(reading, row->object, row->wait_kind);
        if (give(lock, thread_with(reading, row->tid)) &&
            sw_recording_stack(diagnosis->recording, row->stack)) {
            lock->taken = sw_trace_of(&diagnosis->tracer, diagnosis->recording, row->stack);
            lock->taken_flags = row->flags;
        }
    }
}

void sw_waits_read(struct sw_waits *waits, struct sw_diagnosis *diagnosis)
{
    const struct sw_evidence *states =
        sw_incident_evidence(diagnosis->incident, SW_RECORD_THREAD_STATES, NULL);
    size_t count = states ? states->row_count : 0;
    *waits = (struct sw_waits){.threads = sw_alloc(count, sizeof *waits->threads), .thread_count = count};
    struct reading reading = {.waits = waits, .diagnosis = diagnosis};
    for (size_t i = 0; i < count; i++) {
        const struct sw_thread_state_row *row = (const struct sw_thread_state_row *)states->rows + i;
        waits->threads[i] =
            (struct sw_waiter){.row = row,
                               .name = sw_thread_name(diagnosis->recording, row->tid, row->name),
                               .trace = sw_trace_of(&diagnosis->tracer, diagnosis->recording, row->stack)};
        *sw_map_at(&reading.by_tid, row->tid) = i + 1;
    }
    read_held_locks(&reading, sw_incident_evidence(diagnosis->incident, SW_RECORD_HELD_LOCKS, NULL));
    for (struct sw_waiter *thread = waits->threads; thread < waits->threads + count; thread++) {
        if (thread->row->wait_kind == SW_WAIT_NONE)
            continue;
        thread->owner = thread_with(&reading, thread->row->owner);
        thread->wants = lock_at(&reading, thread->row->object, thread->row->wait_kind);
        thread->wants->sort = sort_name(thread->row->wait_kind);
        thread->wants->wanted = true;
        give(thread->wants, thread->owner);
    }
    sw_map_free(&reading.by_tid);
    sw_map_free(&reading.by_object);
}

void sw_waits_free(struct sw_waits *waits)
{
    for (size_t i = 0; i < waits->thread_count; i++)
        free(waits->threads[i].holds.items);
    SW_EACH(lock, &waits->locks) {
        free((*lock)->name);
        free(*lock);
    }
    free(waits->locks.items);
    free(waits->threads);
}

/* A rebuilt stack is sure of the function that called the wrapper, but not of the line. */
static char *taken_frame_text(const struct sw_lock *lock, const struct sw_frame *frame)
{
    if (lock->taken_flags & SW_HELD_REBUILT)
        return sw_copy_text(frame->function->name);
    return sw_frame_text(frame);
}

char *sw_lock_taken_text(const struct sw_lock *lock, const struct sw_function *until)
{
    const struct sw_trace *trace = lock->taken;
    size_t depth = (size_t)(sw_trace_owner(trace) - trace->frames);
    size_t last = sw_trace_find(trace, until);
    char *text = taken_frame_text(lock, &trace->frames[depth]);
    for (int shown = 0; last < trace->depth && depth < last && shown < CALLERS_SHOWN; shown++) {
        depth = sw_trace_next_own(trace, depth + 1);
        if (depth > last)
            break;
        char *caller = taken_frame_text(lock, &trace->frames[depth]);
        char *longer = sw_format("%s  <  %s", text, caller);
        free(caller);
        free(text);
        text = longer;
    }
    return text;
}

static json_t *taken_json(const struct sw_lock *lock)
{
    json_t *frames = lock->taken ? sw_trace_json(lock->taken) : json_array();
    for (size_t i = 0; (lock->taken_flags & SW_HELD_REBUILT) && i < json_array_size(frames); i++)
        json_object_set_new(json_array_get(frames, i), "line", json_null());
    return frames;
}

void sw_waiter_json(json_t *object, const struct sw_waiter *thread)
{
    sw_json_set_text(object, "thread", thread->name.text);
    sw_json_set_number(object, "tid", thread->row->tid);
    sw_json_set_text(object, "waits_for", thread->wants ? thread->wants->name : NULL);
    sw_json_set_number(object, "waited_ns", (double)thread->row->waited_ns);
    json_object_set_new(object, "held_by",
                        thread->row->owner ? json_integer(thread->row->owner) : json_null());
    json_t *names = sw_json_array_at(object, "holds");
    json_t *places = sw_json_array_at(object, "taken");
    SW_EACH(lock, &thread->holds) {
        json_array_append_new(names, sw_json_text((*lock)->name));
        json_t *place = sw_json_append_object(places);
        sw_json_set_text(place, "lock", (*lock)->name);
        json_object_set_new(place, "stack", taken_json(*lock));
    }
}

struct sketch {
    SW_ARRAY(struct sw_drawn_thread) threads;
    SW_ARRAY(struct sw_drawn_lock) locks;
    SW_ARRAY(char *) texts;
    struct sw_map drawn_locks; /* from a lock's index to its place here, plus one */
};

static const char *keep(struct sketch *sketch, char *text)
{
    *SW_PUSH(&sketch->texts) = text;
    return text;
}

static size_t sketch_lock(struct sketch *sketch, const struct sw_lock *lock)
{
    uint64_t *place = sw_map_at(&sketch->drawn_locks, lock->index);
    if (!*place) {
        const char *taken_in = lock->taken ? keep(sketch, sw_lock_taken_text(lock, NULL)) : NULL;
        *SW_PUSH(&sketch->locks) = (struct sw_drawn_lock){lock->name, SW_DRAWN_NONE, taken_in};
        *place = sketch->locks.count;
    }
    return *place - 1;
}

static void sketch_thread(struct sketch *sketch, const struct sw_waiter *thread)
{
    SW_EACH(lock, &thread->holds) {
        if (!(*lock)->wanted)
            continue;
        size_t place = sketch_lock(sketch, *lock);
        sketch->locks.items[place].holder = sketch->threads.count;
    }
    struct sw_drawn_thread drawn = {thread->name.text, thread->row->tid,
                                    thread->wants ? sketch_lock(sketch, thread->wants) : SW_DRAWN_NONE,
                                    keep(sketch, sw_frame_text(sw_trace_owner(thread->trace)))};
    *SW_PUSH(&sketch->threads) = drawn;
}

void sw_waits_draw(const struct sw_waits *waits, struct sw_diagnosis *diagnosis)
{
    const struct sw_process *process = &diagnosis->recording->process;
    struct sketch sketch = {0};
    for (size_t i = 0; i < waits->thread_count; i++)
        if (waits->threads[i].row->role != SW_ROLE_BYSTANDER)
            sketch_thread(&sketch, &waits->threads[i]);
    struct sw_lock_drawing drawing = {
        .title = keep(&sketch,
                      sw_format("%s in %s (pid %u)", diagnosis->title, process->program, process->head.pid)),
        .threads = sketch.threads.items,
        .thread_count = sketch.threads.count,
        .locks = sketch.locks.items,
        .lock_count = sketch.locks.count,
    };
    sw_lock_graph_write_dot(sw_bundle_add(diagnosis->files, "locks.dot"), &drawing);
    sw_lock_graph_write_svg(sw_bundle_add(diagnosis->files, "locks.svg"), &drawing);
    SW_EACH(text, &sketch.texts)
        free(*text);
    free(sketch.texts.items);
    free(sketch.threads.items);
    free(sketch.locks.items);
    sw_map_free(&sketch.drawn_locks);
}
