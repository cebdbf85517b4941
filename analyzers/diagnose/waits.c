#include "analyzers/diagnose/waits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/diagnose/sections.h"

#define CALLERS_SHOWN 3
#define READERS_SHOWN 8
#define GONE ((uint64_t)1 << 32) /* sets a tid apart from that of a living thread */

struct reading {
    struct sw_waits *waits;
    struct sw_diagnosis *diagnosis;
    struct sw_map by_tid, by_object, by_hold;
};

char *sw_lock_name(const struct sw_diagnosis *diagnosis, uint64_t object)
{
    const char *symbol = sw_symbols_data(diagnosis->tracer.symbols, diagnosis->recording, object);
    if (symbol)
        return sw_copy_text(symbol);
    const struct sw_module *module = sw_recording_module(diagnosis->recording, SW_FRAME_MODULE(object));
    return sw_format("%s%s0x%" PRIx64, module ? module->name : "", module ? "+" : "",
                     (uint64_t)SW_FRAME_ADDRESS(object));
}

static struct sw_lock *add_lock(struct sw_waits *waits, char *name, uint8_t kind)
{
    struct sw_lock *lock = sw_alloc(1, sizeof *lock);
    *lock = (struct sw_lock){.name = name, .kind = kind, .first = lock, .index = waits->locks.count};
    return *SW_PUSH(&waits->locks) = lock;
}

static struct sw_lock *first_at(struct reading *reading, uint64_t object, uint8_t kind)
{
    uint64_t *place = sw_map_at(&reading->by_object, object);
    if (!*place)
        *place = add_lock(reading->waits, sw_lock_name(reading->diagnosis, object), kind)->index + 1;
    return reading->waits->locks.items[*place - 1];
}

/* The lock as `holder` has it. A new one joins the holder's `holds`, unless it is only awaited or is a join.
 */
static struct sw_lock *lock_at(struct reading *reading, uint64_t object, uint8_t kind,
                               struct sw_waiter *holder, bool awaited)
{
    struct sw_waits *waits = reading->waits;
    struct sw_lock *first = first_at(reading, object, kind), *lock = first;
    if (!holder)
        return first;
    uint64_t *place = sw_map_at(&reading->by_hold, (uint64_t)first->index << 33 | (uint64_t)awaited << 32 |
                                                       (uint64_t)(holder - waits->threads + 1));
    if (*place)
        return waits->locks.items[*place - 1];
    if (first->holder) {
        lock = add_lock(waits, sw_copy_text(first->name), kind);
        lock->first = first;
        lock->next = first->next;
        first->next = lock;
    }
    *place = lock->index + 1;
    lock->holder = holder;
    lock->awaited = awaited;
    if (kind == SW_WAIT_JOIN) {
        free(lock->name);
        lock->name = sw_format("the end of \"%s\"", holder->name.text);
    } else if (!awaited) {
        *SW_PUSH(&holder->holds) = lock;
    }
    return lock;
}

static struct sw_waiter *thread_with(const struct reading *reading, uint32_t tid, bool gone)
{
    uint64_t place = sw_map_get(&reading->by_tid, tid | (gone ? GONE : 0));
    return tid && place ? &reading->waits->threads[place - 1] : NULL;
}

bool sw_waiter_is_gone(const struct sw_waiter *thread)
{
    return thread && thread->row->flags & (SW_STATE_ENDED | SW_STATE_LOST_IN_FORK);
}

static void read_held_locks(struct reading *reading, const struct sw_evidence *held)
{
    struct sw_diagnosis *diagnosis = reading->diagnosis;
    for (size_t i = 0; held && i < held->row_count; i++) {
        const struct sw_held_lock_row *row = (const struct sw_held_lock_row *)held->rows + i;
        struct sw_waiter *holder = thread_with(reading, row->tid, row->flags & SW_HELD_BY_GONE);
        struct sw_lock *lock = lock_at(reading, row->object, row->wait_kind, holder, false);
        if (holder && !lock->taken && sw_recording_stack(diagnosis->recording, row->stack)) {
            const struct sw_trace *taken = sw_diagnosis_trace(diagnosis, row->stack);
            /* A lone frame in the standard library names no place. */
            lock->taken = row->flags & SW_HELD_CALLER_ONLY && sw_trace_owner(taken)->function->passed_over
                              ? NULL
                              : taken;
            lock->taken_flags = row->flags;
        }
    }
}

static void read_wait(struct reading *reading, struct sw_waiter *thread)
{
    const struct sw_thread_state_row *row = thread->row;
    if (row->wait_kind == SW_WAIT_NONE && !row->object)
        return;
    thread->owner = thread_with(reading, row->owner, row->flags & SW_STATE_OWNER_GONE);
    bool behind_writer = row->wait_kind == SW_WAIT_READ_LOCK && thread->owner &&
                         thread->owner->row->wait_kind == SW_WAIT_WRITE_LOCK &&
                         thread->owner->row->object == row->object;
    thread->wants = lock_at(reading, row->object, row->wait_kind, thread->owner, behind_writer);
    thread->wants->first->wanted = true;
}

void sw_waits_read(struct sw_waits *waits, struct sw_diagnosis *diagnosis)
{
    const struct sw_evidence *states = sw_diagnosis_evidence(diagnosis, SW_RECORD_THREAD_STATES);
    size_t count = states ? states->row_count : 0;
    *waits = (struct sw_waits){.threads = sw_alloc(count, sizeof *waits->threads), .thread_count = count};
    struct reading reading = {.waits = waits, .diagnosis = diagnosis};
    for (size_t i = 0; i < count; i++) {
        const struct sw_thread_state_row *row = (const struct sw_thread_state_row *)states->rows + i;
        waits->threads[i] =
            (struct sw_waiter){.row = row,
                               .name = sw_thread_name(diagnosis->recording, row->tid, row->name),
                               .trace = sw_diagnosis_trace(diagnosis, row->stack)};
        waits->threads[i].label = sw_thread_label(waits->threads[i].name.text, row->tid, SW_LABEL_IN_PROSE);
        *sw_map_at(&reading.by_tid, row->tid | (sw_waiter_is_gone(&waits->threads[i]) ? GONE : 0)) = i + 1;
    }
    read_held_locks(&reading, sw_diagnosis_evidence(diagnosis, SW_RECORD_HELD_LOCKS));
    for (size_t i = 0; i < count; i++)
        read_wait(&reading, &waits->threads[i]);
    sw_map_free(&reading.by_hold);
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
    size_t depth = sw_trace_owner_depth(trace);
    size_t last = sw_trace_find(trace, until);
    char *text = taken_frame_text(lock, &trace->frames[depth]);
    for (int shown = 0; last < trace->depth && depth < last && shown < CALLERS_SHOWN; shown++) {
        depth = sw_trace_next_own(trace, depth + 1);
        if (depth > last)
            break;
        SW_AUTO_FREE char *caller = taken_frame_text(lock, &trace->frames[depth]);
        char *longer = sw_format("%s" SW_CALLED_FROM "%s", text, caller);
        free(text);
        text = longer;
    }
    return text;
}

const struct sw_function *sw_commonest_owner(struct sw_diagnosis *diagnosis)
{
    SW_AUTO_FREE struct sw_function_total *totals =
        sw_profile_functions(&diagnosis->profile, &diagnosis->tracer);
    const struct sw_function *best = NULL;
    SW_EACH(stack, &diagnosis->profile.stacks) {
        const struct sw_function *owner = sw_trace_owner(stack->trace)->function;
        if (!owner->placeholder && (!best || totals[owner->index].own > totals[best->index].own))
            best = owner;
    }
    return best;
}

static const char *fate_of(const struct sw_waiter *thread)
{
    if (!sw_waiter_is_gone(thread))
        return NULL;
    return thread->row->flags & SW_STATE_ENDED ? "ended" : "left behind by fork";
}

static const char *way_of_holding(const struct sw_lock *lock)
{
    return lock->kind == SW_WAIT_READ_LOCK    ? " for reading"
           : lock->kind == SW_WAIT_WRITE_LOCK ? " for writing"
                                              : "";
}

static char *describe_holder(const struct sw_waiter *thread)
{
    const struct sw_waiter *owner = thread->owner;
    const struct sw_lock *lock = thread->wants;
    if (!owner)
        return thread->row->owner ? sw_format(", which tid %u holds", thread->row->owner) : sw_copy_text("");
    if (lock->kind == SW_WAIT_JOIN)
        return sw_format(" (tid %u)", owner->row->tid);
    if (sw_waiter_is_gone(owner))
        return sw_format(", which %s held%s when %s", owner->label.text, way_of_holding(lock),
                         owner->row->flags & SW_STATE_ENDED ? "it ended" : "the parent forked");
    if (owner == thread && lock->kind == SW_WAIT_ONCE)
        return sw_copy_text(", whose routine it runs itself");
    if (owner == thread)
        return sw_format(", which it holds itself%s", way_of_holding(lock));
    SW_AUTO_FREE char *who = strcmp(owner->name.text, thread->name.text) != 0
                                 ? sw_format("\"%s\"", owner->name.text)
                                 : sw_format("tid %u", owner->row->tid);
    if (lock->kind == SW_WAIT_ONCE)
        return sw_format(", whose routine %s runs", who);
    return lock->awaited ? sw_format(", behind %s, which waits to write", who)
                         : sw_format(", which %s holds%s", who, way_of_holding(lock));
}

static void describe_place(struct sw_diagnosis *diagnosis, const char *label, const char *what,
                           const struct sw_lock *lock, const struct sw_function *until)
{
    SW_AUTO_FREE char *place = lock->taken ? sw_lock_taken_text(lock, until) : NULL;
    sw_add_row(diagnosis, "    %-11s %s, taken %s%s", label, what, place ? "in " : "at an unknown place",
               place ? place : "");
}

/* Holders that have no paragraph of their own, or that the first line does not name. */
static void describe_other_holders(struct sw_diagnosis *diagnosis, const struct sw_waiter *thread)
{
    size_t count = 0;
    for (const struct sw_lock *lock = thread->wants->first; lock; lock = lock->next) {
        bool gone = sw_waiter_is_gone(lock->holder);
        if (!lock->holder || lock->awaited ||
            (!gone && (lock->kind != SW_WAIT_READ_LOCK || lock == thread->wants)))
            continue;
        if (count++ == READERS_SHOWN) {
            sw_add_row(diagnosis, "    read by     more threads");
            return;
        }
        describe_place(diagnosis, gone ? "left by" : "read by", lock->holder->label.text, lock, NULL);
    }
}

void sw_add_waiter(struct sw_diagnosis *diagnosis, const struct sw_waiter *thread,
                   const struct sw_function *until)
{
    const struct sw_thread_state_row *row = thread->row;
    bool joins = row->wait_kind == SW_WAIT_JOIN;
    bool in_condition = row->wait_kind == SW_WAIT_CONDITION || row->wait_kind == SW_WAIT_TIMED_CONDITION;
    SW_AUTO_FREE char *holder = describe_holder(thread);
    SW_AUTO_FREE char *stack = sw_trace_own_text(thread->trace, SW_FRAMES_SHOWN);
    SW_AUTO_FREE char *what =
        !thread->wants ? sw_copy_text("an unknown lock")
        : joins        ? sw_copy_text(thread->owner ? thread->wants->name : "a thread to end")
                       : sw_format("%s %s", sw_wait_words(row->wait_kind).object, thread->wants->name);
    sw_add_row(diagnosis, "%s has waited %s%s %s %s%s", thread->label.text,
               row->flags & SW_STATE_WAITED_AT_LEAST ? "at least " : "",
               sw_format_duration((double)row->waited_ns).text,
               in_condition ? "on a condition, and cannot return without" : "for", what, holder);
    sw_add_row(diagnosis, "    waits in    %s", stack);
    if (thread->wants)
        describe_other_holders(diagnosis, thread);
    SW_EACH(lock, &thread->holds) {
        if ((*lock)->kind == SW_WAIT_ONCE) {
            sw_add_row(diagnosis, "    runs        the routine of once control %s", (*lock)->name);
            continue;
        }
        SW_AUTO_FREE char *held = sw_format("%s%s", (*lock)->name, way_of_holding(*lock));
        describe_place(diagnosis, "holds", held, *lock, until);
    }
}

static json_t *taken_json(const struct sw_lock *lock)
{
    json_t *frames = lock->taken ? sw_trace_json(lock->taken) : json_array();
    for (size_t i = 0; (lock->taken_flags & SW_HELD_REBUILT) && i < json_array_size(frames); i++)
        json_object_set_new(json_array_get(frames, i), "line", json_null());
    return frames;
}

static void add_holders_json(json_t *holders, const struct sw_lock *wanted)
{
    for (const struct sw_lock *lock = wanted ? wanted->first : NULL;
         lock && json_array_size(holders) < READERS_SHOWN; lock = lock->next) {
        if (!lock->holder || lock->awaited)
            continue;
        json_t *holder = sw_json_append_object(holders);
        sw_json_set_text(holder, "thread", lock->holder->name.text);
        sw_json_set_number(holder, "tid", lock->holder->row->tid);
        sw_json_set_text(holder, "fate", fate_of(lock->holder));
        json_object_set_new(holder, "stack", taken_json(lock));
    }
}

void sw_waiter_json(json_t *object, const struct sw_waiter *thread)
{
    sw_json_set_text(object, "thread", thread->name.text);
    sw_json_set_number(object, "tid", thread->row->tid);
    sw_json_set_text(object, "waits_for", thread->wants ? thread->wants->name : NULL);
    sw_json_set_number(object, "waited_ns", (double)thread->row->waited_ns);
    json_object_set_new(object, "held_by",
                        thread->row->owner ? json_integer(thread->row->owner) : json_null());
    sw_json_set_text(object, "wait_kind",
                     thread->row->wait_kind == SW_WAIT_CONDITION ||
                             thread->row->wait_kind == SW_WAIT_TIMED_CONDITION
                         ? "condition"
                         : sw_wait_words(thread->row->wait_kind).object);
    add_holders_json(sw_json_array_at(object, "holders"), thread->wants);
    json_t *names = sw_json_array_at(object, "holds");
    json_t *places = sw_json_array_at(object, "taken");
    SW_EACH(lock, &thread->holds) {
        json_array_append_new(names, sw_json_text((*lock)->name));
        json_t *place = sw_json_append_object(places);
        sw_json_set_text(place, "lock", (*lock)->name);
        sw_json_set_text(place, "kind", sw_wait_words((*lock)->kind).key);
        json_object_set_new(place, "stack", taken_json(*lock));
    }
}

struct sketch {
    SW_ARRAY(struct sw_drawn_thread) threads;
    SW_ARRAY(struct sw_drawn_lock) locks;
    struct sw_diagnosis *diagnosis;
    struct sw_map drawn_locks, drawn_threads; /* from an index to its place here, plus one */
};

static const char *keep(struct sketch *sketch, char *text)
{
    return sw_diagnosis_keep(sketch->diagnosis, text);
}

static const char *relation_of(const struct sw_lock *lock)
{
    if (lock->awaited)
        return "next for";
    if (lock->kind == SW_WAIT_ONCE)
        return "run by";
    return lock->kind == SW_WAIT_JOIN ? "up to" : lock->kind == SW_WAIT_READ_LOCK ? "read by" : NULL;
}

static size_t sketch_thread(struct sketch *sketch, const struct sw_waits *waits,
                            const struct sw_waiter *thread)
{
    uint64_t *place = sw_map_at(&sketch->drawn_threads, (uint64_t)(thread - waits->threads));
    if (!*place) {
        *SW_PUSH(&sketch->threads) = (struct sw_drawn_thread){
            keep(sketch, sw_copy_text(thread->name.text)), thread->row->tid, SW_DRAWN_NONE,
            thread->wants ? keep(sketch, sw_frame_text(sw_trace_owner(thread->trace))) : NULL,
            fate_of(thread)};
        *place = sketch->threads.count;
    }
    return *place - 1;
}

static size_t sketch_lock(struct sketch *sketch, const struct sw_waits *waits, const struct sw_lock *lock)
{
    uint64_t *place = sw_map_at(&sketch->drawn_locks, lock->index);
    if (!*place) {
        const char *taken_in = lock->taken ? keep(sketch, sw_lock_taken_text(lock, NULL)) : NULL;
        size_t holder = lock->holder ? sketch_thread(sketch, waits, lock->holder) : SW_DRAWN_NONE;
        *SW_PUSH(&sketch->locks) =
            (struct sw_drawn_lock){keep(sketch, sw_copy_text(lock->name)), holder, taken_in,
                                   sw_wait_words(lock->kind).object, relation_of(lock)};
        *place = sketch->locks.count;
    }
    return *place - 1;
}

static void sketch_all(struct sketch *sketch, const struct sw_waits *waits)
{
    for (const struct sw_waiter *thread = waits->threads; thread < waits->threads + waits->thread_count;
         thread++) {
        if (thread->row->role == SW_ROLE_BYSTANDER)
            continue;
        size_t at = sketch_thread(sketch, waits, thread);
        size_t lock = thread->wants ? sketch_lock(sketch, waits, thread->wants) : SW_DRAWN_NONE;
        sketch->threads.items[at].waits_for = lock;
    }
    SW_EACH(first, &waits->locks) {
        const struct sw_lock *lock = (*first)->wanted ? *first : NULL;
        for (int shown = 0; lock && shown < READERS_SHOWN; lock = lock->next, shown++)
            sketch_lock(sketch, waits, lock);
    }
}

void sw_add_lock_graph(const struct sw_waits *waits, struct sw_diagnosis *diagnosis)
{
    struct sketch sketch = {.diagnosis = diagnosis};
    sketch_all(&sketch, waits);
    diagnosis->lock_graph = (struct sw_lock_drawing){
        .title = keep(&sketch, sw_diagnosis_subject(diagnosis)),
        .threads = sw_diagnosis_keep(diagnosis, sketch.threads.items),
        .thread_count = sketch.threads.count,
        .locks = sw_diagnosis_keep(diagnosis, sketch.locks.items),
        .lock_count = sketch.locks.count,
    };
    sw_map_free(&sketch.drawn_locks);
    sw_map_free(&sketch.drawn_threads);
}

char *sw_wait_target_text(struct sw_diagnosis *diagnosis, uint32_t tid, json_t *object)
{
    const struct sw_evidence *targets = sw_diagnosis_evidence(diagnosis, SW_RECORD_WAIT_TARGETS);
    for (size_t i = 0; targets && i < targets->row_count; i++) {
        const struct sw_wait_target_row *row = (const struct sw_wait_target_row *)targets->rows + i;
        if (row->tid != tid)
            continue;
        SW_AUTO_FREE char *target = sw_format("%.*s", SW_IO_TARGET_SIZE, row->target);
        if (object) {
            sw_json_set_text(object, "target", target);
            sw_json_set_number(object, "fd", row->fd);
        }
        return sw_format("%s %s (descriptor %d)", row->wait_kind == SW_WAIT_READ ? "reads from" : "writes to",
                         target, row->fd);
    }
    return NULL;
}
