/* Each place that makes slow calls is one incident, with a cooldown of its own. */
#include "agent/watch/cases/cases.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/io/slow_calls.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/record/writer.h"

#define MAX_CALLS 64U
#define MAX_PLACES 32U
/* A slow disk makes every place slow, so only this many new ones are reported in a cooldown. */
#define NEW_IN_A_COOLDOWN 4U
#define HOOKED_ALLOWANCE 2048
#define UNHOOKED_ALLOWANCE 256
#define MAX_VISIT_GAP (250 * SW_MILLISECOND)
/* A watcher that is this late was stopped, with the whole process. */
#define LATENESS_OF_A_STOP (100 * SW_MILLISECOND)

struct place {
    struct sw_slow_call slowest;
    uint32_t number, calls, blocked;
    uint64_t first_ns, ended_calls_ns, blocked_calls_ns, quiet_until_ns;
    bool changed, shown_blocked;
    bool is_problem, shown_as_problem; /* a place is a notice while its calls only wait for readers */
    uint8_t told;
};

struct followed {
    struct sw_slow_call call;
    struct place *place; /* once it is slow */
};

struct period {
    uint64_t ends_ns;
    uint32_t new_places;
};

struct io {
    uint64_t visited_ns, stop_began_ns, stop_ended_ns;
    struct period periods[2]; /* of notices and of problems, so that notices hide no problem */
    uint32_t call_count, place_count;
    struct sw_thread *resume_after; /* where the allowance ran out */
    struct followed calls[MAX_CALLS];
    struct place places[MAX_PLACES];
};

static uint64_t length_of(const struct sw_slow_call *call)
{
    uint64_t from = call->began_ns + call->stopped_ns;
    return call->seen_ns > from ? call->seen_ns - from : 0;
}

static void deduct_stop(const struct io *io, struct sw_slow_call *call)
{
    uint64_t from = SW_MAX(call->began_ns, io->stop_began_ns), to = SW_MIN(call->seen_ns, io->stop_ended_ns);
    call->stopped_ns += to > from ? to - from : 0;
}

static bool is_problem(const struct sw_slow_call *call)
{
    return !call->waits_for_reader || call->holds_up_others || call->head.flags & SW_IO_UNREAD;
}

static bool is_followed(const struct io *io, const struct place *place)
{
    for (uint32_t i = 0; i < io->call_count; i++)
        if (io->calls[i].place == place)
            return true;
    return false;
}

/* A notice that waits its turn to be reported gives way to a problem. */
static struct place *waiting_notice(struct io *io)
{
    for (struct place *place = io->places; place < io->places + io->place_count; place++)
        if (!place->is_problem && !place->shown_blocked && !is_followed(io, place))
            return place;
    return NULL;
}

/* NULL while every place has something left to report. */
static struct place *place_of(struct io *io, const struct sw_slow_call *call)
{
    struct place *spare = NULL;
    for (struct place *place = io->places; place < io->places + io->place_count; place++) {
        if (place->slowest.stack == call->stack && place->slowest.head.wait_kind == call->head.wait_kind)
            return place;
        if (!place->changed && !place->shown_blocked && (!spare || place->first_ns < spare->first_ns))
            spare = place;
    }
    if (io->place_count < MAX_PLACES)
        spare = &io->places[io->place_count++];
    if (!spare && is_problem(call))
        spare = waiting_notice(io);
    if (spare)
        *spare = (struct place){.slowest = *call, .first_ns = call->began_ns};
    return spare;
}

static void account(struct io *io, struct followed *followed)
{
    const struct sw_slow_call *call = &followed->call;
    if (!followed->place && (followed->place = place_of(io, call)))
        followed->place->calls++;
    struct place *place = followed->place;
    if (!place)
        return;
    bool problem = is_problem(call);
    if (problem == place->is_problem ? length_of(call) >= length_of(&place->slowest) : problem)
        place->slowest = *call;
    place->is_problem |= problem;
    *(call->ended ? &place->ended_calls_ns : &place->blocked_calls_ns) += length_of(call);
    place->blocked += !call->ended;
    place->changed = true;
}

static void report(struct sw_case *self, struct place *place)
{
    struct sw_io_call_head head = place->slowest.head;
    struct sw_thread_state_row state = place->slowest.state;
    self->value = (double)length_of(&place->slowest);
    self->ongoing = place->number;
    self->number = place->number;
    self->told = place->told;
    self->is_among_notices = !place->shown_as_problem;
    self->head.began_ns = place->first_ns;
    sw_case_open(self, SW_COUNTER_NONE, place->first_ns);
    /* The case last stood for another place, and the report below carries this one's severity. */
    self->is_recorded = false;
    sw_case_classify(self, place->is_problem ? SW_NOTICE_NONE : SW_NOTICE_SLOW_READER);
    head.calls = place->calls;
    head.total_ns = place->ended_calls_ns + place->blocked_calls_ns;
    head.flags |= (uint16_t)(place->slowest.ended ? 0 : SW_IO_STILL_BLOCKED);
    state.stack = sw_write_interned_stack(place->slowest.stack);
    state.waited_ns = length_of(&place->slowest);
    sw_write_record(SW_RECORD_THREAD_STATES, self->number, NULL, &state, 1);
    sw_write_record(SW_RECORD_IO_CALL, self->number, &head, NULL, 0);
    sw_case_report(self, 0);
    if (!place->blocked)
        sw_case_close(self, SW_PHASE_ENDED);
    place->number = self->number;
    place->told = self->told;
    place->quiet_until_ns = self->quiet_until_ns;
    place->shown_blocked = place->blocked;
    place->shown_as_problem = place->is_problem;
    place->changed = false;
}

static void report_what_is_due(struct sw_case *self, uint64_t now, bool last)
{
    struct io *io = self->state;
    bool ongoing = false, has_problem = false;
    for (struct place *place = io->places; place < io->places + io->place_count; place++) {
        struct period *period = &io->periods[place->is_problem];
        if (now >= period->ends_ns)
            period->new_places = 0;
        bool has_news =
            (place->shown_blocked && !place->blocked) || place->is_problem != place->shown_as_problem;
        bool due =
            place->number ? now >= place->quiet_until_ns || has_news : period->new_places < NEW_IN_A_COOLDOWN;
        if (place->changed && (due || last)) {
            if (!place->number && !period->new_places++)
                period->ends_ns = now + self->settings->cooldown;
            report(self, place);
        }
        ongoing |= place->shown_blocked;
        has_problem |= place->shown_blocked && place->shown_as_problem;
    }
    /* The ring shows one severity for all places, which must be the worst. */
    self->head.notice = ongoing && !has_problem ? SW_NOTICE_SLOW_READER : SW_NOTICE_NONE;
    self->ongoing = ongoing;
}

/* Returns when the next of them will have become slow. */
static uint64_t follow_calls(struct io *io, uint64_t now, uint64_t *longest)
{
    uint64_t slow = sw_agent.settings.io_slow, next = UINT64_MAX;
    for (uint32_t i = 0; i < io->place_count; i++)
        io->places[i].blocked_calls_ns = io->places[i].blocked = 0;
    for (uint32_t i = io->call_count; i-- > 0;) {
        struct sw_slow_call *call = &io->calls[i].call;
        sw_slow_call_follow(call, now);
        if (io->stop_ended_ns == now)
            deduct_stop(io, call);
        if (length_of(call) >= slow || io->calls[i].place)
            account(io, &io->calls[i]);
        else if (!call->ended)
            next = SW_MIN(next, now + slow - length_of(call));
        *longest = SW_MAX(*longest, length_of(call));
        if (call->ended)
            io->calls[i] = io->calls[--io->call_count];
    }
    return next;
}

/* Goes once round the threads, beginning with those that the last allowance did not reach. */
static void find_calls(struct io *io, uint64_t now)
{
    int allowance[2] = {HOOKED_ALLOWANCE, UNHOOKED_ALLOWANCE};
    struct sw_thread *start = io->resume_after, *thread = start;
    do {
        thread = sw_thread_after(thread);
        if (allowance[1] > 0)
            io->resume_after = thread;
        if (!thread || !sw_thread_known(thread) || io->call_count == MAX_CALLS)
            continue;
        struct followed *followed = &io->calls[io->call_count];
        if (!sw_slow_call_find(thread, now, sw_agent.settings.io_slow / 4, allowance, &followed->call))
            continue;
        followed->place = NULL;
        if (io->stop_ended_ns != now)
            deduct_stop(io, &followed->call);
        io->call_count++;
    } while (thread != start);
}

static void visit(struct sw_case *self, uint64_t now, bool last)
{
    struct io *io = self->state;
    uint64_t slow = sw_agent.settings.io_slow, gap = SW_MIN(slow / 4, MAX_VISIT_GAP), longest = 0, next;
    io->visited_ns = SW_MAX(io->visited_ns, sw_process_began_ns());
    if (now > io->visited_ns + gap + LATENESS_OF_A_STOP) {
        io->stop_began_ns = io->visited_ns;
        io->stop_ended_ns = now;
    }
    io->visited_ns = now;
    /* Ended calls are taken first, since a thread reports only one call at a time. */
    for (uint32_t i = 0; i < io->call_count; i++)
        sw_slow_call_follow(&io->calls[i].call, now);
    if (!last)
        find_calls(io, now);
    next = follow_calls(io, now, &longest);
    self->threshold = (double)slow;
    report_what_is_due(self, now, last);
    self->value = (double)longest;
    self->rising = io->call_count;
    next = gap < MAX_VISIT_GAP ? SW_MIN(next, now + gap) : next;
    self->due_ns = next == UINT64_MAX ? 0 : next;
}

static void look(struct sw_case *self, uint64_t now)
{
    visit(self, now, false);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    (void)latest;
    sw_threads_notice();
    visit(self, sw_now(), false);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    (void)last;
    visit(self, sw_now(), true);
}

const struct sw_rule sw_rule_io = {
    .state_size = sizeof(struct io),
    .unit = SW_UNIT_NS,
    .look = look,
    .due = due,
    .finish = finish,
};
