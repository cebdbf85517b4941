#include "agent/watch/mail.h"

#include "agent/core/stacks.h"
#include "agent/watch/threads.h"
#include "agent/watch/unwinder.h"
#include "agent/watch/writer.h"

static struct sw_trace trace;

static void finish_stack(struct sw_parcel *parcel)
{
    sw_unwind_parcel(&trace, parcel);
    uint32_t id = trace.count ? sw_stack_intern(trace.frames, trace.count, trace.flags) : 0,
             ticket = parcel->ticket;
    sw_stack_redeem(ticket, id);
    if (parcel->holder && atomic_compare_exchange_strong(parcel->holder, &ticket, id) && !id)
        sw_agent.lost_stacks++;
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
        if (parcel->has_stack) {
            sw_unwind_parcel(&trace, parcel);
            parcel->sample.stack = sw_write_stack(trace.frames, trace.count, trace.flags);
        } else {
            parcel->sample.stack = sw_write_interned_stack(parcel->sample.stack);
        }
        if (parcel->event == SW_EVENT_ALLOC)
            parcel->sample.count =
                parcel->sample.object ? (float)parcel->sample.weight / (float)parcel->sample.object : 1;
        sw_write_sample(parcel->event, &parcel->sample);
        break;
    }
}

void sw_mail_collect(void)
{
    sw_rules_forget_unloaded();
    sw_queue_drain(receive);
}
