#include "agent/core/heap/map_calls.h"

#include "agent/core/base/pages.h"
#include "agent/core/stacks/capture.h"
#include "agent/core/stacks/stacks.h"

#define SLOTS 32768U
#define WAKE_EVERY 1024U

enum slot_state { FREE, FILLING, READY };

struct slot {
    _Atomic uint32_t state, stack;
    struct sw_map_call call;
};

static _Atomic(void *) memory;
static _Atomic uint64_t sent;
static uint64_t drained; /* all calls before this one have been handed over */

static struct slot *claim(void)
{
    struct slot *slots = sw_pages_once(&memory, SLOTS * sizeof *slots);
    if (!slots)
        return NULL;
    uint64_t number = sent++;
    if (number % WAKE_EVERY == WAKE_EVERY - 1)
        sw_wake_watcher();
    uint32_t expected = FREE;
    struct slot *slot = &slots[number % SLOTS];
    return atomic_compare_exchange_strong(&slot->state, &expected, FILLING) ? slot : NULL;
}

void sw_map_call_send(enum sw_sample_label label, size_t bytes, const struct sw_caller *caller)
{
    if (sw_self == &sw_ignored_thread || !sw_agent_on())
        return;
    struct slot *slot = claim();
    if (!slot) {
        sw_agent.lost_samples++;
        return;
    }
    uint32_t tid = sw_self->real ? (uint32_t)sw_self->tid : 0;
    slot->call = (struct sw_map_call){.time_ns = sw_now(), .bytes = bytes, .tid = tid, .label = label};
    slot->stack = 0;
    struct sw_thread *self = tid ? sw_enter() : NULL;
    if (self) {
        sw_capture_frequent_stack(self, caller, &slot->stack);
        sw_leave(self);
    }
    slot->state = READY;
}

void sw_map_calls_drain(void (*receive)(const struct sw_map_call *call))
{
    uint64_t end = sent;
    struct slot *slots = memory;
    if (!slots)
        return;
    /* A call that has its number may not have claimed its slot yet, so the latest are looked at again. */
    uint64_t first = SW_MAX(drained - SW_MIN(drained, WAKE_EVERY), end - SW_MIN(end, SLOTS));
    drained = end;
    for (uint64_t number = first; number < end; number++) {
        struct slot *slot = &slots[number % SLOTS];
        uint32_t state = slot->state, stack = slot->stack;
        if (state == READY && !(stack & SW_STACK_TICKET)) {
            slot->call.stack = stack;
            receive(&slot->call);
            slot->state = FREE;
        } else if (state != FREE) {
            drained = SW_MIN(drained, number);
        }
    }
}

void sw_map_calls_forked(void)
{
    struct slot *slots = memory;
    for (uint64_t i = 0; slots && i < SW_MIN(sent, SLOTS); i++)
        if (slots[i].state != FREE)
            slots[i].state = FREE;
    drained = sent;
}
