/* A deadlock: who waits for whom, where each took what it holds, and which order to change. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/waits.h"

#define BLOCKED_SHOWN 50
#define NAMES_SHOWN 6

struct member {
    const struct sw_waiter *thread;
    const struct sw_lock *blocking; /* the lock of its own that the cycle waits for, or NULL */
    const struct sw_function *orderer;
};
typedef SW_ARRAY(struct member) cycle;

struct deadlock {
    struct sw_waits waits;
    SW_ARRAY(cycle) cycles;
    size_t culprits, blocked;
};

/* For a stack that lacks its outer frames: its innermost function that has since moved on to another call. */
static const struct sw_function *find_orderer_from_inside(const struct sw_trace *taken,
                                                          const struct sw_trace *waiting)
{
    for (size_t depth = sw_trace_next_own(taken, 0); depth < taken->depth;
         depth = sw_trace_next_own(taken, depth + 1)) {
        size_t now = sw_trace_find(waiting, taken->frames[depth].function);
        if (now < waiting->depth && waiting->frames[now].at != taken->frames[depth].at)
            return taken->frames[depth].function;
    }
    return sw_trace_owner(taken)->function;
}

/* The function that took the one lock and went on to want the other: where the two stacks part. */
static const struct sw_function *find_orderer(const struct sw_trace *taken, const struct sw_trace *waiting)
{
    const struct sw_function *last = NULL;
    for (size_t i = 1; i <= taken->depth && i <= waiting->depth; i++) {
        const struct sw_frame *then = &taken->frames[taken->depth - i];
        const struct sw_frame *now = &waiting->frames[waiting->depth - i];
        if (then->function != now->function)
            break;
        if (!then->function->passed_over)
            last = then->function;
        if (then->at != now->at)
            break;
    }
    return last ? last : find_orderer_from_inside(taken, waiting);
}

/* A function that returned with one lock held, and now waits for the next, only wraps the lock call. */
static void pass_over_lock_wrappers(const struct member *member)
{
    const struct sw_trace *taken = member->blocking->taken;
    const struct sw_trace *waiting = member->thread->trace;
    for (size_t depth = 0; depth < taken->depth && taken->frames[depth].function != member->orderer; depth++)
        if (taken->frames[depth].function == sw_trace_owner(waiting)->function)
            taken->frames[depth].function->passed_over = true;
}

static void study(cycle *members)
{
    SW_EACH(member, members) {
        const struct member *before = member > members->items ? member - 1 : member + members->count - 1;
        if (before->thread->owner == member->thread)
            member->blocking = before->thread->wants;
        if (member->blocking && member->blocking->taken) {
            member->orderer = find_orderer(member->blocking->taken, member->thread->trace);
            pass_over_lock_wrappers(member);
        } else {
            member->orderer = sw_trace_owner(member->thread->trace)->function;
        }
    }
}

/* A writer waits for several readers, so a chain of culprits may lead into a cycle that was found before. */
static void find_cycles(struct deadlock *deadlock)
{
    const struct sw_waits *waits = &deadlock->waits;
    SW_AUTO_FREE size_t *placed =
        sw_alloc(waits->thread_count, sizeof *placed); /* in which cycle, plus one */
    for (size_t i = 0; i < waits->thread_count; i++) {
        cycle members = {0};
        const struct sw_waiter *thread = &waits->threads[i];
        deadlock->blocked += thread->row->role == SW_ROLE_BLOCKED;
        for (; thread && thread->row->role == SW_ROLE_CULPRIT && !placed[thread - waits->threads];
             thread = thread->owner) {
            placed[thread - waits->threads] = deadlock->cycles.count + 1;
            SW_PUSH(&members)->thread = thread;
        }
        if (!members.count)
            continue;
        study(&members);
        deadlock->culprits += members.count;
        size_t reached = thread ? placed[thread - waits->threads] : 0;
        if (!reached || reached > deadlock->cycles.count) {
            *SW_PUSH(&deadlock->cycles) = members;
            continue;
        }
        SW_EACH(member, &members) {
            placed[member->thread - waits->threads] = reached;
            *SW_PUSH(&deadlock->cycles.items[reached - 1]) = *member;
        }
        free(members.items);
    }
}

/* Where a lock's owner ended, the fault is where it was taken and not where it is wanted. */
static const struct sw_trace *faulty_trace(const struct sw_waiter *thread)
{
    bool owner_ended = thread->owner && thread->owner->row->flags & SW_STATE_ENDED;
    return owner_ended && thread->wants->taken ? thread->wants->taken : thread->trace;
}

/* The threads of a cycle often share nothing but their start routine, so blame where most of them wait. */
static void weigh(struct sw_diagnosis *diagnosis, const struct deadlock *deadlock)
{
    struct sw_profile *profile = &diagnosis->profile;
    *profile = (struct sw_profile){.unit = SW_UNIT_COUNT, .counted = "threads"};
    SW_EACH(members, &deadlock->cycles)
        SW_EACH(member, members)
            sw_weigh_thread(diagnosis, faulty_trace(member->thread), 1, member->thread->row->tid);
    diagnosis->blame = sw_blame_on(profile, sw_commonest_owner(diagnosis));
}

/* The first lines of the report must show the blamed function. */
static void lead_with_the_blamed(struct deadlock *deadlock, const struct sw_function *blamed)
{
    SW_EACH(members, &deadlock->cycles) {
        size_t first = 0;
        while (first < members->count &&
               sw_trace_owner(faulty_trace(members->items[first].thread))->function != blamed)
            first++;
        if (first == members->count)
            continue;
        cycle turned = {0};
        for (size_t i = 0; i < members->count; i++)
            *SW_PUSH(&turned) = members->items[(first + i) % members->count];
        free(members->items);
        *members = deadlock->cycles.items[0];
        deadlock->cycles.items[0] = turned;
        return;
    }
}

static void add_name(sw_name_list *names, const char *name)
{
    for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++)
        if (strcmp(names->items[i], name) == 0)
            return;
    *SW_PUSH(names) = name;
}

/* "in a, in b and in c". Frees the list. */
static char *join(sw_name_list *names, const char *before_each)
{
    struct sw_buffer text;
    FILE *out = sw_buffer_open(&text);
    for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++) {
        if (i)
            fputs(i + 1 == names->count ? " and " : ", ", out);
        fprintf(out, "%s%s", before_each, names->items[i]);
    }
    if (names->count > NAMES_SHOWN)
        fputs(" and others", out);
    free(names->items);
    return sw_buffer_close(&text);
}

static char *describe_shape(const struct deadlock *deadlock)
{
    if (deadlock->culprits == 0)
        return sw_copy_text("threads wait for each other, but their states were not recorded");
    if (deadlock->cycles.count > 1)
        return sw_format("%zu threads are stuck in %zu separate cycles", deadlock->culprits,
                         deadlock->cycles.count);
    if (deadlock->culprits > 1)
        return sw_format("%zu threads wait for each other", deadlock->culprits);
    const struct sw_waiter *thread = deadlock->cycles.items->items->thread;
    if (sw_waiter_is_gone(thread->owner))
        return sw_copy_text(thread->owner->row->flags & SW_STATE_ENDED
                                ? "a thread waits for a lock that its owner took and ended with"
                                : "a thread waits for a lock whose owner did not survive a fork");
    return sw_copy_text(thread->owner == thread ? "a thread waits for a lock that it holds itself"
                                                : "a thread waits for a lock that nobody will release");
}

static void summarise(struct sw_diagnosis *diagnosis, const struct deadlock *deadlock)
{
    SW_AUTO_FREE char *shape = describe_shape(deadlock);
    if (deadlock->blocked)
        diagnosis->headline =
            sw_format("%s, and %zu more wait%s behind %s", shape, deadlock->blocked,
                      deadlock->blocked == 1 ? "s" : "", deadlock->culprits == 1 ? "it" : "them");
    else
        diagnosis->headline = sw_copy_text(shape);

    sw_name_list places = {0};
    struct sw_interner texts = {0};
    SW_EACH(stack, &diagnosis->profile.stacks) {
        const struct sw_trace *trace = stack->trace;
        SW_AUTO_FREE char *place = sw_trace_place(trace, sw_trace_owner_depth(trace));
        add_name(&places, sw_intern_text(&texts, place));
    }
    SW_AUTO_FREE char *where = join(&places, "in ");
    diagnosis->summary = sw_format("%s%s%s", shape, *where ? ", " : "", where);
    sw_interner_free(&texts);
}

static void describe_cycle(struct sw_diagnosis *diagnosis, const cycle *members, size_t number)
{
    SW_EACH(member, members) {
        sw_add_paragraph(diagnosis);
        sw_add_waiter(diagnosis, member->thread, member->orderer);
        json_t *culprit = sw_add_culprit(diagnosis, member->thread->trace, 1);
        sw_waiter_json(culprit, member->thread);
        sw_json_set_number(culprit, "cycle", (double)number);
    }
}

static int alphabetically(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static char *advise_alone(const struct sw_waiter *thread)
{
    const char *lock = thread->wants->name, *waiter = sw_trace_owner(thread->trace)->function->name;
    if (thread->owner && thread->owner->row->flags & SW_STATE_LOST_IN_FORK)
        return sw_format("Hold %s across the fork, as with pthread_atfork, or do not call %s in the child.",
                         lock, waiter);
    if (thread->owner != thread)
        return sw_format("Release %s on every path, so that %s can take it.", lock, waiter);
    if (thread->row->wait_kind == SW_WAIT_ONCE)
        return sw_format("Do not call %s from the routine that %s runs.", waiter, lock);
    return sw_format("Release %s before %s takes it again, or do not take it there.", lock, waiter);
}

/* For a cycle that no order of locks would cure; or NULL. */
static char *advise_member(const struct member *member)
{
    const struct sw_waiter *thread = member->thread;
    if (!member->blocking || !thread->wants || member->blocking->awaited ||
        member->blocking->kind == SW_WAIT_JOIN)
        return NULL;
    const char *held = member->blocking->name, *where = member->orderer->name;
    uint8_t kind = thread->row->wait_kind;
    if (kind == SW_WAIT_JOIN)
        return sw_format("Do not hold %s in %s while waiting for %s.", held, where, thread->wants->name);
    if (kind == SW_WAIT_CONDITION || kind == SW_WAIT_TIMED_CONDITION)
        return sw_format("Do not hold %s in %s while waiting on a condition.", held, where);
    if (member->blocking->first != thread->wants->first)
        return NULL;
    return sw_format("Release the read lock on %s in %s before taking it %s.", held, where,
                     kind == SW_WAIT_WRITE_LOCK ? "for writing" : "again");
}

static char *advise(const cycle *members)
{
    if (members->count == 1 && members->items->thread->wants)
        return advise_alone(members->items->thread);
    bool only_joins = true;
    SW_EACH(member, members) {
        char *advice = advise_member(member);
        if (advice)
            return advice;
        only_joins &= member->thread->row->wait_kind == SW_WAIT_JOIN;
    }
    if (only_joins)
        return sw_copy_text("Have one of these threads end without joining the next.");
    sw_name_list locks = {0};
    sw_name_list functions = {0};
    SW_EACH(member, members) {
        if (member->thread->wants && member->thread->row->wait_kind != SW_WAIT_JOIN)
            add_name(&locks, member->thread->wants->name);
        if (!member->orderer->placeholder)
            add_name(&functions, member->orderer->name);
    }
    SW_SORT(&locks, alphabetically);
    SW_AUTO_FREE char *which = join(&locks, "");
    SW_AUTO_FREE char *where = join(&functions, "in ");
    return sw_format("Take %s in one order%s%s.", which, *where ? " " : "", where);
}

static void describe_blocked(struct sw_diagnosis *diagnosis, const struct sw_waits *waits)
{
    json_t *rows = sw_json_array_at(diagnosis->details, "blocked");
    for (const struct sw_waiter *thread = waits->threads; thread < waits->threads + waits->thread_count;
         thread++) {
        if (thread->row->role != SW_ROLE_BLOCKED)
            continue;
        if (json_array_size(rows) == 0)
            sw_add_heading(diagnosis, "Blocked behind the deadlock, but not part of it");
        if (json_array_size(rows) < BLOCKED_SHOWN)
            sw_add_waiter(diagnosis, thread, NULL);
        json_t *row = sw_json_append_object(rows);
        sw_waiter_json(row, thread);
        json_object_set_new(row, "stack", sw_trace_json(thread->trace));
    }
    if (json_array_size(rows) > BLOCKED_SHOWN)
        sw_add_row(diagnosis, "and %zu more, in report.json", json_array_size(rows) - BLOCKED_SHOWN);
}

void sw_diagnose_deadlock(struct sw_diagnosis *diagnosis)
{
    struct deadlock deadlock = {0};
    diagnosis->title = "DEADLOCK";
    sw_waits_read(&deadlock.waits, diagnosis);
    find_cycles(&deadlock);
    weigh(diagnosis, &deadlock);
    lead_with_the_blamed(&deadlock, diagnosis->blame.function);
    summarise(diagnosis, &deadlock);

    for (size_t i = 0; i < deadlock.cycles.count; i++) {
        describe_cycle(diagnosis, &deadlock.cycles.items[i], i + 1);
        SW_AUTO_FREE char *advice = advise(&deadlock.cycles.items[i]);
        sw_add_advice(diagnosis, advice);
    }
    if (diagnosis->recording->process.head.flags & SW_PROCESS_ATTACHED)
        sw_add_note(diagnosis, "Seen from outside. To say where each lock was taken needs the agent.");
    describe_blocked(diagnosis, &deadlock.waits);
    sw_add_lock_graph(&deadlock.waits, diagnosis);

    SW_EACH(members, &deadlock.cycles)
        free(members->items);
    free(deadlock.cycles.items);
    sw_waits_free(&deadlock.waits);
}
