#include "agent/watch/cases/known_causes.h"
#include "agent/watch/cases/missed_beats.h"
#include "agent/watch/cpu/cpu_sampler.h"
#include "agent/watch/cpu/loop_stall.h"
#include "agent/watch/cpu/stack_causes.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/io/wait_targets.h"
#include "agent/watch/rules/all_waiting.h"
#include "analyzers/detect/event_loop.h"

struct stall {
    struct sw_thread *thread; /* under suspicion, or reported; NULL for none */
    uint32_t birth;
    uint64_t passes;
    bool suspected;
    uint64_t looked_ns;
    struct sw_all_waiting state;
    bool samples_fast;
};

static void stop_following(struct stall *stall)
{
    if (!stall->suspected)
        return;
    stall->suspected = false;
    if (stall->samples_fast)
        sw_cpu_sampler_slow_down();
    sw_cause_listen(SW_LISTENER_STALL, NULL, 0);
    sw_loop_stall_follow(NULL);
}

/* Returns the thread that has been away from its loop for longest, and was not found harmless; or NULL. */
static struct sw_thread *look_at_loops(struct stall *stall, uint64_t now)
{
    struct sw_thread *longest = NULL;
    SW_EACH_THREAD(thread) {
        if (!sw_thread_known(thread))
            continue;
        struct sw_thread_watch *watch = &thread->watch;
        struct sw_loop_look look = {now, SW_PEEK(thread->loop.passes), SW_PEEK(thread->loop.turns)};
        struct sw_event_loop loop = {watch->passes, stall->looked_ns, watch->left_ns, watch->away_ns};
        uint64_t away_ns = watch->away_ns = sw_event_loop_look(&loop, look, sw_look_gap_ns());
        watch->passes = loop.passes;
        watch->left_ns = loop.left_ns;
        if (away_ns && watch->excused_passes != look.passes && !sw_thread_has_heartbeat(thread) &&
            (!longest || away_ns > longest->watch.away_ns))
            longest = thread;
    }
    stall->looked_ns = now;
    return longest;
}

static bool is_back(const struct stall *stall)
{
    return !sw_thread_known(stall->thread) || stall->thread->birth != stall->birth ||
           SW_PEEK(stall->thread->loop.passes) != stall->passes;
}

/* In the cooldown, sampling is fast only once the stall looks unlike those before. True if it became so. */
static bool speed_up_if_new(struct sw_case *self, struct stall *stall)
{
    if (stall->samples_fast ||
        (sw_case_is_cooling(self) && !sw_case_may_open_for_evidence(self, SW_NOTICE_NONE)))
        return false;
    sw_cpu_sampler_speed_up();
    return stall->samples_fast = true;
}

static void decide(struct sw_case *self, struct stall *stall)
{
    struct sw_thread_watch *watch = &stall->thread->watch;
    enum sw_loop_stall_verdict verdict = sw_loop_stall_look();
    uint64_t away_ns = watch->away_ns, after = sw_agent.settings.stall_after;
    if (sw_loop_stall_blocked_in())
        sw_cause_add_stack(sw_case_evidence(self), sw_loop_stall_blocked_in(), (double)sw_look_gap_ns());
    if (speed_up_if_new(self, stall) || away_ns < after || is_back(stall) ||
        (verdict == SW_LOOP_STALL_UNKNOWN && away_ns < after + SW_SECOND))
        return;
    if (verdict == SW_LOOP_STALL_CONFIRMED && !self->ongoing &&
        sw_case_may_open_for_evidence(self, SW_NOTICE_NONE)) {
        self->value = (double)away_ns;
        sw_case_open(self, SW_COUNTER_NONE, watch->left_ns);
        sw_loop_stall_write(self->number);
        sw_wait_targets_write(self->number, &(struct sw_thread_state_row){.tid = (uint32_t)watch->tid}, 1);
        stop_following(stall);
        sw_case_report(self, 0);
        return;
    }
    watch->excused_passes = stall->passes;
    stop_following(stall);
    stall->thread = NULL;
}

static void look(struct sw_case *self, uint64_t now)
{
    struct stall *stall = self->state;
    struct sw_thread *longest = look_at_loops(stall, now);
    uint64_t away_ns = longest ? longest->watch.away_ns : 0, after = sw_agent.settings.stall_after;
    self->threshold = (double)after;
    self->value = (double)away_ns;
    if (stall->thread && is_back(stall)) {
        if (!stall->suspected)
            sw_case_close(self, SW_PHASE_ENDED);
        stop_following(stall);
        stall->thread = NULL;
    }
    /* Sampling begins early, so that the evidence is there when the time is up. */
    if (!stall->thread && longest && away_ns >= after / 2 && !self->ongoing) {
        *stall = (struct stall){longest, longest->watch.birth, longest->watch.passes, true, now, stall->state,
                                false};
        sw_loop_stall_follow(longest);
        sw_cause_listen(SW_LISTENER_STALL, sw_case_clear_evidence(self), (uint32_t)longest->watch.tid);
        speed_up_if_new(self, stall);
    }
    if (stall->thread && stall->suspected)
        decide(self, stall);
    self->rising = stall->suspected;
    if (!stall->suspected)
        sw_all_waiting_look(&stall->state, self, now);
    sw_missed_beats_show(self);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    (void)last;
    struct stall *stall = self->state;
    sw_missed_beats_finish(self);
    sw_all_waiting_finish(&stall->state, self);
    if (stall->thread && !stall->suspected && is_back(stall))
        sw_case_close(self, SW_PHASE_ENDED);
}

const struct sw_rule sw_rule_stall = {
    .state_size = sizeof(struct stall),
    .unit = SW_UNIT_NS,
    .look = look,
    .finish = finish,
};
