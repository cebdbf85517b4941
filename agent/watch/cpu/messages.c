#include "agent/watch/cpu/messages.h"

#include "agent/core/stacks/stacks.h"
#include "agent/watch/cpu/loop_stall.h"
#include "agent/watch/cpu/budget.h"
#include "agent/watch/cases/missed_beats.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/unwinder.h"
#include "agent/watch/record/writer.h"

/* The kernel's part in a timer's signal, and the walk in the handler. */
#define CPU_SAMPLE_COST (5 * SW_MICROSECOND)

static struct sw_trace trace;

static void finish_stack(struct sw_parcel *parcel)
{
    sw_unwind_parcel(&trace, parcel);
    uint32_t id = trace.count ? sw_stack_intern(trace.frames, trace.count, trace.flags) : 0,
             ticket = parcel->ticket;
    sw_stack_redeem(ticket, id);
    bool held = parcel->holder && atomic_compare_exchange_strong(parcel->holder, &ticket, id);
    if (held && !id)
        sw_agent.lost_stacks++;
    if (parcel->block.pid)
        sw_site_settle(id, parcel->ticket, &parcel->block, !held);
}

static void receive(struct sw_parcel *parcel)
{
    switch ((enum sw_parcel_kind)parcel->kind) {
    case SW_PARCEL_STACK:
        finish_stack(parcel);
        break;
    case SW_PARCEL_THREAD_NAME:
        sw_thread_left_name(parcel);
        break;
    case SW_PARCEL_SAMPLE:
        if (parcel->event == SW_EVENT_IO) {
            parcel->sample.count = (float)parcel->sample.flags;
            parcel->sample.flags = 0;
        }
        sw_unwind_parcel(&trace, parcel);
        sw_absence_sampled(parcel->sample.tid, &trace);
        if (parcel->event == SW_EVENT_CPU)
            sw_missed_beats_sampled(parcel->sample.tid, &trace);
        parcel->sample.stack = sw_write_stack(trace.frames, trace.count, trace.flags);
        sw_write_sample(parcel->event, &parcel->sample);
        break;
    }
}

static uint64_t counted[SW_SAMPLER_COUNT], received;

static void count_and_receive(struct sw_parcel *parcel)
{
    received++;
    counted[SW_SAMPLER_HEAP] += parcel->kind == SW_PARCEL_STACK && parcel->holder;
    counted[SW_SAMPLER_CPU] += parcel->kind == SW_PARCEL_SAMPLE && parcel->event == SW_EVENT_CPU;
    receive(parcel);
}

void sw_mail_collect(void)
{
    sw_rules_forget_unloaded();
    if (sw_queue_empty())
        return;
    received = counted[SW_SAMPLER_HEAP] = counted[SW_SAMPLER_CPU] = 0;
    uint64_t began = sw_clock(CLOCK_THREAD_CPUTIME_ID);
    sw_queue_drain(count_and_receive);
    uint64_t each = (sw_clock(CLOCK_THREAD_CPUTIME_ID) - began) / SW_MAX(received, 1);
    sw_budget_charge(SW_SAMPLER_HEAP, counted[SW_SAMPLER_HEAP] * each);
    sw_budget_charge(SW_SAMPLER_CPU, counted[SW_SAMPLER_CPU] * (each + CPU_SAMPLE_COST));
}
