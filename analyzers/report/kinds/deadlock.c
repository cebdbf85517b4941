/* A deadlock: who waits for whom, where each took what it holds, and which order to change. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/report/sections.h"
#include "analyzers/report/waits.h"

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

static void find_cycles(struct deadlock *deadlock)
{
    const struct sw_waits *waits = &deadlock->waits;
    bool *placed = sw_alloc(waits->thread_count, sizeof *placed);
    for (size_t i = 0; i < waits->thread_count; i++) {
        cycle members = {0};
        const struct sw_waiter *thread = &waits->threads[i];
        deadlock->blocked += thread->row->role == SW_ROLE_BLOCKED;
        for (; thread && thread->row->role == SW_ROLE_CULPRIT && !placed[thread - waits->threads];
             thread = thread->owner) {
            placed[thread - waits->threads] = true;
            SW_PUSH(&members)->thread = thread;
        }
        if (!members.count)
            continue;
        study(&members);
        deadlock->culprits += members.count;
        *SW_PUSH(&deadlock->cycles) = members;
    }
    free(placed);
}

/* The threads of a cycle often share nothing but their start routine, so blame where most of them wait. */
static void weigh(struct sw_diagnosis *diagnosis, const struct deadlock *deadlock)
{
    struct sw_profile *profile = &diagnosis->profile;
    *profile = (struct sw_profile){.unit = SW_UNIT_COUNT, .counted = "threads"};
    SW_EACH(members, &deadlock->cycles)
        SW_EACH(member, members)
            sw_profile_add(profile, member->thread->trace, 1);
    struct sw_function_total *totals = sw_profile_functions(profile, &diagnosis->tracer);
    const struct sw_function *best = NULL;
    SW_EACH(stack, &profile->stacks) {
        const struct sw_function *owner = sw_trace_owner(stack->trace)->function;
        if (!owner->placeholder && (!best || totals[owner->index].own > totals[best->index].own))
            best = owner;
    }
    free(totals);
    diagnosis->blame = sw_blame_on(profile, best);
}

/* The first lines of the report must show the blamed function. */
static void lead_with_the_blamed(struct deadlock *deadlock, const struct sw_function *blamed)
{
    SW_EACH(members, &deadlock->cycles) {
        size_t first = 0;
        while (first < members->count &&
               sw_trace_owner(members->items[first].thread->trace)->function != blamed)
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

typedef SW_ARRAY(const char *) name_list;

static void add_name(name_list *names, const char *name)
{
    for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++)
        if (strcmp(names->items[i], name) == 0)
            return;
    *SW_PUSH(names) = name;
}

/* "in a, in b and in c". Frees the list. */
static char *join(name_list *names, const char *before_each)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&text, &size);
    for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++) {
        if (i)
            fputs(i + 1 == names->count ? " and " : ", ", out);
        fprintf(out, "%s%s", before_each, names->items[i]);
    }
    if (names->count > NAMES_SHOWN)
        fputs(" and others", out);
    fclose(out);
    free(names->items);
    return text;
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
    return sw_copy_text(thread->owner == thread ? "a thread waits for a lock that it holds itself"
                                                : "a thread waits for a lock that nobody will release");
}

static void summarise(struct sw_diagnosis *diagnosis, const struct deadlock *deadlock)
{
    char *shape = describe_shape(deadlock);
    if (deadlock->blocked)
        diagnosis->headline =
            sw_format("%s, and %zu more wait%s behind %s", shape, deadlock->blocked,
                      deadlock->blocked == 1 ? "s" : "", deadlock->culprits == 1 ? "it" : "them");
    else
        diagnosis->headline = sw_copy_text(shape);

    name_list places = {0};
    struct sw_interner texts = {0};
    SW_EACH(stack, &diagnosis->profile.stacks) {
        const struct sw_trace *trace = stack->trace;
        char *place = sw_trace_place(trace, (size_t)(sw_trace_owner(trace) - trace->frames));
        add_name(&places, sw_intern_text(&texts, place));
        free(place);
    }
    char *where = join(&places, "in ");
    diagnosis->summary = sw_format("%s%s%s", shape, *where ? ", " : "", where);
    free(where);
    sw_interner_free(&texts);
    free(shape);
}

static void write_wait(FILE *out, const struct sw_waiter *thread)
{
    const struct sw_thread_state_row *row = thread->row;
    char *holder = NULL;
    if (thread->owner == thread)
        holder = sw_copy_text(", which it holds itself");
    else if (thread->owner && strcmp(thread->owner->name.text, thread->name.text) != 0)
        holder = sw_format(", which \"%s\" holds", thread->owner->name.text);
    else
        holder = row->owner ? sw_format(", which tid %u holds", row->owner) : sw_copy_text("");
    sw_text_line(out, "  \"%s\" (tid %u) has waited %s%s for %s %s%s", thread->name.text, row->tid,
                 row->flags & SW_STATE_WAITED_AT_LEAST ? "at least " : "",
                 sw_format_duration((double)row->waited_ns).text, thread->wants ? thread->wants->sort : "an",
                 thread->wants ? thread->wants->name : "unknown lock", holder);
    free(holder);
    char *stack = sw_trace_own_text(thread->trace, SW_FRAMES_SHOWN);
    sw_text_line(out, "      waits in    %s", stack);
    free(stack);
}

static void write_holds(FILE *out, const struct sw_waiter *thread, const struct sw_function *orderer)
{
    SW_EACH(lock, &thread->holds) {
        char *place = (*lock)->taken ? sw_lock_taken_text(*lock, orderer) : NULL;
        sw_text_line(out, "      holds       %s, taken %s%s", (*lock)->name,
                     place ? "in " : "at an unknown place", place ? place : "");
        free(place);
    }
}

static void write_cycle(struct sw_diagnosis *diagnosis, const cycle *members, size_t number)
{
    SW_EACH(member, members) {
        fputc('\n', diagnosis->body);
        write_wait(diagnosis->body, member->thread);
        write_holds(diagnosis->body, member->thread, member->orderer);
        json_t *culprit = sw_add_culprit(diagnosis, member->thread->trace, 1);
        sw_waiter_json(culprit, member->thread);
        sw_json_set_number(culprit, "cycle", (double)number);
    }
}

static int alphabetically(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static char *advise(const cycle *members)
{
    const struct member *first = members->items;
    if (members->count == 1 && first->thread->wants) {
        const char *lock = first->thread->wants->name;
        const char *waiter = sw_trace_owner(first->thread->trace)->function->name;
        if (first->thread->owner != first->thread)
            return sw_format("Release %s on every path, so that %s can take it.", lock, waiter);
        return sw_format("Release %s before %s takes it again, or do not take it there.", lock, waiter);
    }
    name_list locks = {0};
    name_list functions = {0};
    SW_EACH(member, members) {
        if (member->thread->wants)
            add_name(&locks, member->thread->wants->name);
        if (!member->orderer->placeholder)
            add_name(&functions, member->orderer->name);
    }
    SW_SORT(&locks, alphabetically);
    char *which = join(&locks, "");
    char *where = join(&functions, "in ");
    char *advice = sw_format("Take %s in one order%s%s.", which, *where ? " " : "", where);
    free(which);
    free(where);
    return advice;
}

static void write_blocked(struct sw_diagnosis *diagnosis, const struct sw_waits *waits)
{
    json_t *rows = sw_json_array_at(diagnosis->details, "blocked");
    for (const struct sw_waiter *thread = waits->threads; thread < waits->threads + waits->thread_count;
         thread++) {
        if (thread->row->role != SW_ROLE_BLOCKED)
            continue;
        if (json_array_size(rows) == 0)
            sw_write_heading(diagnosis, "Blocked behind the deadlock, but not part of it");
        if (json_array_size(rows) < BLOCKED_SHOWN) {
            write_wait(diagnosis->body, thread);
            write_holds(diagnosis->body, thread, NULL);
        }
        json_t *row = sw_json_append_object(rows);
        sw_waiter_json(row, thread);
        json_object_set_new(row, "stack", sw_trace_json(thread->trace));
    }
    if (json_array_size(rows) > BLOCKED_SHOWN)
        sw_text_line(diagnosis->body, "  and %zu more, in report.json",
                     json_array_size(rows) - BLOCKED_SHOWN);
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
        write_cycle(diagnosis, &deadlock.cycles.items[i], i + 1);
        char *advice = advise(&deadlock.cycles.items[i]);
        sw_write_heading(diagnosis, advice);
        json_array_append_new(sw_json_array_at(diagnosis->details, "advice"), sw_json_text(advice));
        free(advice);
    }
    write_blocked(diagnosis, &deadlock.waits);
    sw_waits_draw(&deadlock.waits, diagnosis);

    SW_EACH(members, &deadlock.cycles)
        free(members->items);
    free(deadlock.cycles.items);
    sw_waits_free(&deadlock.waits);
}
