#include "agent/watch/cpu/messages.h"

#include "agent/core/heap/sites.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/cpu/budget.h"
#include "agent/watch/cpu/late_heartbeat.h"
#include "agent/watch/cpu/loop_stall.h"
#include "agent/watch/cpu/stack_causes.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/cpu/wall_profile.h"
#include "agent/watch/inspect/unwinder.h"
#include "agent/watch/record/writer.h"

/* The kernel's part in a timer's signal, and the walk in the handler. */
#define CPU_SAMPLE_COST (5 * SW_MICROSECOND)
/* After a dlclose, the most that learning the libraries again is taken to cost, and its most as one part in
 * so many of the time. */
#define RELEARNING_COST SW_MILLISECOND
#define RELEARNING_TIME_DIVISOR 100

static struct sw_backtrace trace;

static void finish_stack(struct sw_message *message)
{
    sw_unwind_message(&trace, message);
    uint32_t id = trace.count ? sw_stack_intern(trace.frames, trace.count, trace.flags) : 0,
             ticket = message->ticket;
    sw_stack_redeem(ticket, id);
    bool held = message->holder && atomic_compare_exchange_strong(message->holder, &ticket, id);
    if (held && !id)
        sw_agent.lost_stacks++;
    if (message->block.pid)
        sw_site_settle(id, message->ticket, &message->block, !held);
}

static void receive(struct sw_message *message)
{
    switch ((enum sw_message_kind)message->kind) {
    case SW_MESSAGE_STACK:
        finish_stack(message);
        break;
    case SW_MESSAGE_THREAD_NAME:
        sw_thread_left_name(message);
        break;
    case SW_MESSAGE_SAMPLE:
        if (message->event == SW_EVENT_IO) {
            message->sample.count = (float)message->sample.flags;
            message->sample.flags = 0;
        }
        sw_unwind_message(&trace, message);
        sw_loop_stall_sampled(message->sample.tid, &trace);
        if (message->event == SW_EVENT_CPU) {
            sw_late_heartbeats_sampled(message->sample.tid, &trace);
            sw_causes_sampled(&message->sample, &trace);
        }
        message->sample.stack = sw_write_stack(trace.frames, trace.count, trace.flags);
        sw_write_sample(message->event, &message->sample);
        if (message->event == SW_EVENT_CPU)
            sw_wall_profile_ran(&message->sample);
        break;
    }
}

static uint64_t counted[SW_SAMPLER_COUNT], received;

static void count_and_receive(struct sw_message *message)
{
    received++;
    counted[SW_SAMPLER_HEAP] += message->kind == SW_MESSAGE_STACK && message->holder;
    counted[SW_SAMPLER_CPU] += message->kind == SW_MESSAGE_SAMPLE && message->event == SW_EVENT_CPU;
    receive(message);
}

/* Learning the libraries again costs the same for one sample as for many, so wider gaps would not save it. */
static uint64_t less_relearning(uint64_t cost_ns)
{
    static uint32_t unloads_seen;
    static uint64_t excused_at_ns;
    uint32_t unloads = atomic_load(&sw_unloads);
    if (unloads == unloads_seen)
        return cost_ns;
    uint64_t now = sw_now(),
             excused = SW_MIN(RELEARNING_COST, (now - excused_at_ns) / RELEARNING_TIME_DIVISOR);
    unloads_seen = unloads;
    excused_at_ns = now;
    return cost_ns - SW_MIN(cost_ns, excused);
}

void sw_messages_collect(void)
{
    sw_unwind_rules_forget_unloaded();
    if (sw_queue_empty())
        return;
    received = counted[SW_SAMPLER_HEAP] = counted[SW_SAMPLER_CPU] = 0;
    uint64_t began = sw_clock(CLOCK_THREAD_CPUTIME_ID);
    sw_queue_drain(count_and_receive);
    uint64_t each = less_relearning(sw_clock(CLOCK_THREAD_CPUTIME_ID) - began) / SW_MAX(received, 1);
    sw_budget_charge(SW_SAMPLER_HEAP, counted[SW_SAMPLER_HEAP] * each);
    sw_budget_charge(SW_SAMPLER_CPU, counted[SW_SAMPLER_CPU] * (each + CPU_SAMPLE_COST));
}
