#include "agent/watch/cpu/wall_profile.h"

#include "agent/abi/sample_labels.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/threads/timer.h"
#include "agent/watch/cpu/cpu_sampler.h"
#include "agent/watch/cpu/starvation.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/record/writer.h"

#define MAX_SLICE SW_MILLISECOND /* the longest run of visits before the watcher's other work has a turn */
#define REST_PER_WORK 19
#define MIN_HOLD (100 * SW_MILLISECOND)
#define HOLD_PER_THREAD SW_MILLISECOND
#define HINTS 4096U

/* One thread's time that has yet to be written. */
struct account {
    uint32_t birth, tid; /* `birth` is 0 in one that is not in use */
    uint32_t stack;      /* interned: where it was last seen blocked */
    uint32_t ran_stack;  /* as written: that of its last CPU sample since then, or 0 */
    bool blocked, ever_blocked;
    uint64_t seen_ns, written_ns, late_ns, cpu_ns;
    struct sw_schedule schedule;
    uint64_t blocked_ns, woken_ns; /* at `stack`; the second is waiting for a CPU */
    uint64_t runnable_ns;          /* other waiting for a CPU, which goes to the stacks of its CPU samples */
    /* Time for the next stack that the thread is seen blocked in. The scheduler reports a wait for a CPU only
     * when the wait is over, so the amount can be negative. */
    int64_t unplaced_ns;
};

static struct {
    bool on;
    struct sw_vector accounts; /* by the index of the thread's state */
    struct sw_thread *next;    /* NULL between rounds */
    uint64_t began_ns, round_began_ns, round_ended_ns, due_ns, dice;
    uint32_t hints[HINTS]; /* by tid: the index of the account that is probably that thread's */
} wall;

static size_t account_count(void)
{
    return SW_VECTOR_COUNT(&wall.accounts, struct account);
}

static struct account *account_at(size_t index)
{
    return SW_VECTOR_ITEMS(&wall.accounts, struct account) + index;
}

static struct account *account_of(uint32_t tid)
{
    uint32_t *hint = &wall.hints[tid % HINTS];
    for (size_t tried = 0, count = account_count(); tried < count; tried++) {
        size_t index = (*hint + tried) % count;
        if (account_at(index)->birth && account_at(index)->tid == tid) {
            *hint = (uint32_t)index;
            return account_at(index);
        }
    }
    return NULL;
}

static void write_row(struct sw_sample_row row, enum sw_sample_label label, uint64_t ns)
{
    row.weight = ns;
    row.count = (float)ns * (float)sw_agent.settings.wall_hz / (float)SW_SECOND;
    row.flags = SW_LABEL_FLAGS(label);
    if (ns)
        sw_write_sample(SW_EVENT_WALL, &row);
}

static struct sw_sample_row row_of(const struct account *account, uint32_t written_stack)
{
    return (struct sw_sample_row){.time_ns = account->seen_ns, .tid = account->tid, .stack = written_stack};
}

static void write_account(struct account *account)
{
    account->written_ns = account->seen_ns;
    if (!account->blocked_ns && !account->woken_ns)
        return;
    struct sw_sample_row row = row_of(account, sw_write_interned_stack(account->stack));
    write_row(row, SW_LABEL_BLOCKED, account->blocked_ns);
    write_row(row, SW_LABEL_RUNNABLE, account->woken_ns);
    account->blocked_ns = account->woken_ns = 0;
}

void sw_wall_profile_ran(const struct sw_sample_row *cpu)
{
    if (!sw_profiling(SW_EVENT_WALL) || !wall.on || cpu->time_ns < wall.began_ns)
        return;
    struct sw_sample_row row = {.time_ns = cpu->time_ns, .tid = cpu->tid, .stack = cpu->stack};
    write_row(row, SW_LABEL_RUNNING, cpu->weight);
    struct account *account = account_of(cpu->tid);
    if (!account)
        return;
    /* Waiting is charged in portions, so that one stack does not get all the waits between two visits. */
    uint64_t portion = SW_MIN(account->runnable_ns, SW_MAX(account->runnable_ns / 2, cpu->weight));
    write_row(row, SW_LABEL_RUNNABLE, portion);
    account->runnable_ns -= portion;
    account->ran_stack = cpu->stack;
}

static void place(struct account *account)
{
    int64_t ns = SW_MAX(account->unplaced_ns, -(int64_t)account->blocked_ns);
    account->blocked_ns += (uint64_t)ns;
    account->unplaced_ns -= ns;
}

/* A thread that was too briefly on a CPU to be sampled waited for one where it was woken. */
static void end_run(struct account *account)
{
    if (account->ran_stack)
        write_row(row_of(account, account->ran_stack), SW_LABEL_RUNNABLE, account->runnable_ns);
    else
        account->woken_ns += account->runnable_ns;
    account->runnable_ns = account->ran_stack = 0;
}

static void close_account(struct account *account)
{
    if (account->ever_blocked)
        place(account);
    end_run(account);
    write_account(account);
    account->birth = 0;
}

/* The thread ended at some time since its last visit. It is credited with the time by which it began before
 * its first visit, which is the same on average and also covers threads briefer than a round. */
static void close_ended_account(struct account *account, uint64_t now)
{
    if (account->blocked && now > account->seen_ns)
        account->blocked_ns += SW_MIN(account->late_ns, now - account->seen_ns);
    close_account(account);
}

static void open_account(struct account *account, const struct sw_thread *thread, uint64_t now)
{
    int tid = thread->watch.tid;
    *account = (struct account){.birth = thread->watch.birth, .tid = (uint32_t)tid, .written_ns = now};
    if (!thread->found && thread->started_ns >= wall.began_ns) {
        account->seen_ns = thread->started_ns;
        account->late_ns = thread->started_ns - SW_MIN(thread->started_ns, wall.round_ended_ns);
        return;
    }
    account->seen_ns = wall.round_ended_ns;
    account->cpu_ns = sw_thread_cpu_ns(tid);
    account->schedule = sw_schedule_of(tid);
}

/* Finds out whether the thread is blocked, and where. */
static void locate(struct account *account, struct sw_thread *thread, bool moved)
{
    static struct sw_backtrace trace;
    struct sw_blocked blocked;
    enum sw_activity activity = sw_thread_activity((int)account->tid, &blocked);
    bool traced = activity != SW_RUNNING && sw_blocked_trace_of((int)account->tid, thread, &trace);
    account->blocked = activity == SW_UNSEEN ? !moved : traced;
    if (!account->blocked)
        return;
    uint32_t stack = traced && trace.count ? sw_stack_intern(trace.frames, trace.count, trace.flags) : 0;
    if (stack != account->stack)
        write_account(account);
    account->stack = stack;
    account->ever_blocked = true;
    end_run(account);
}

static void count_waits_for_cpu(struct account *account)
{
    struct sw_schedule before = account->schedule, now = sw_schedule_of((int)account->tid);
    if (now.delay_ns <= before.delay_ns) {
        account->schedule.turns = SW_MAX(now.turns, before.turns);
        return;
    }
    uint64_t delay_ns = now.delay_ns - before.delay_ns;
    /* If the thread was blocked, its first wait for a CPU came as it woke. */
    uint64_t waking_ns = account->blocked ? delay_ns / SW_MAX(now.turns - before.turns, 1) : 0;
    account->woken_ns += waking_ns;
    account->runnable_ns += delay_ns - waking_ns;
    account->unplaced_ns -= (int64_t)delay_ns;
    account->schedule = now;
}

static void bring_up_to_date(struct account *account, struct sw_thread *thread)
{
    uint64_t cpu_ns = sw_thread_cpu_ns((int)account->tid), now = sw_now();
    if (cpu_ns < account->cpu_ns) /* the thread has just ended */
        return;
    bool moved = cpu_ns != account->cpu_ns;
    account->unplaced_ns += (int64_t)(now - account->seen_ns) - (int64_t)(cpu_ns - account->cpu_ns);
    account->cpu_ns = cpu_ns;
    if (moved)
        count_waits_for_cpu(account);
    if (account->unplaced_ns < 0)
        place(account);
    if (moved || !account->blocked)
        locate(account, thread, moved);
    if (account->blocked)
        place(account);
    account->seen_ns = now;
}

static void visit(struct sw_thread *thread, uint64_t now)
{
    bool known = sw_thread_known(thread) && !thread->apart;
    while (thread->index >= account_count())
        if (!SW_VECTOR_ADD(&wall.accounts, struct account)) {
            sw_agent.lost_samples += known;
            return;
        }
    struct account *account = account_at(thread->index);
    if (account->birth && (!known || account->birth != thread->watch.birth))
        close_ended_account(account, now);
    if (!known)
        return;
    if (!account->birth)
        open_account(account, thread, now);
    bring_up_to_date(account, thread);
    if (now >= account->written_ns + SW_MAX(MIN_HOLD, account_count() * HOLD_PER_THREAD))
        write_account(account);
}

/* Goes on with the round, or begins one. Returns whether it is over. */
static bool visit_until(uint64_t deadline)
{
    uint64_t now = sw_now();
    if (!wall.next) {
        sw_threads_notice();
        wall.next = sw_thread_after(NULL);
        wall.round_began_ns = now;
    }
    while (wall.next) {
        visit(wall.next, now);
        wall.next = sw_thread_after(wall.next);
        now = sw_now();
        if (wall.next && now >= deadline)
            return false;
    }
    wall.round_ended_ns = now;
    return true;
}

static uint64_t work(uint64_t now)
{
    if (now < wall.due_ns)
        return wall.due_ns;
    uint64_t cpu_before = sw_clock(CLOCK_THREAD_CPUTIME_ID), period = SW_SECOND / sw_agent.settings.wall_hz;
    bool over = visit_until(sw_now() + MAX_SLICE);
    wall.due_ns = sw_now() + REST_PER_WORK * (sw_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
    /* Uneven gaps cannot fall into step with the program. */
    uint64_t next_round = wall.round_began_ns + period / 2 + sw_random(&wall.dice) % period;
    if (over)
        wall.due_ns = SW_MAX(wall.due_ns, next_round);
    return wall.due_ns;
}

static const char *start(const struct sw_capture_request *request)
{
    /* After fork, the accounts are the parent's, and may be half written. */
    wall = (__typeof__(wall)){.on = true, .began_ns = request ? sw_now() : sw_process_began_ns()};
    wall.dice = wall.round_ended_ns = wall.began_ns;
    sw_cpu_sampler_speed_up();
    return NULL;
}

static void flush(bool last)
{
    wall.next = NULL;
    visit_until(UINT64_MAX);
    sw_source_cpu.flush(false);
    for (size_t i = 0; i < account_count(); i++)
        if (account_at(i)->birth)
            (last ? close_account : write_account)(account_at(i));
    if (last) /* the process goes on after an exec that fails */
        wall.began_ns = wall.round_ended_ns;
}

static void stop(void)
{
    wall.on = false;
    sw_vector_free(&wall.accounts);
    sw_cpu_sampler_slow_down();
}

const struct sw_event_source sw_source_wall = {.start = start, .work = work, .flush = flush, .stop = stop};
