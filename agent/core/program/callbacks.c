#include "agent/core/program/callbacks.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "agent/core/base/futex.h"
#include "agent/core/base/notes.h"
#include "agent/core/program/callback_thread.h"
#include "agent/core/threads/fatal.h"

#define MAX_CALLBACKS 16
#define QUEUE_SIZE 64U
#define PATIENCE SW_SECOND
#define PATIENCE_AT_EXIT (100 * SW_MILLISECOND)

enum slot_state { FREE, CLAIMED, ACTIVE };

static struct slot {
    _Atomic int state;
    _Atomic int running; /* the callback thread sets this before it looks at the rest */
    selfwatch_callback *function;
    void *context;
    bool in_library;
    uint64_t first; /* the queue position of the first notification for this callback */
} slots[MAX_CALLBACKS];

static struct {
    _Atomic uint64_t posted, taken, lost;
    uint64_t lost_and_reported;
    _Atomic int unloading; /* threads */
    _Atomic int adding;
    atomic_bool exiting;
} delivery;
static struct sw_notification queue[QUEUE_SIZE];

#define EACH_SLOT(at) for (struct slot * (at) = slots; (at) < slots + MAX_CALLBACKS; (at)++)

bool sw_callbacks_exist(void)
{
    EACH_SLOT(slot)
        if (slot->state == ACTIVE)
            return true;
    return false;
}

uint64_t sw_callbacks_lost(void)
{
    return delivery.lost;
}

static bool await_return(struct slot *slot, uint64_t deadline_ns)
{
    return sw_on_callback_thread() || sw_await_change(&slot->running, true, deadline_ns);
}

/* Stops deliveries, because what a callback uses is about to be destroyed. */
static void at_exit(int status, void *unused)
{
    (void)status;
    (void)unused;
    if (!sw_in_own_process() || atomic_exchange(&delivery.exiting, true))
        return;
    uint64_t deadline = sw_now() + PATIENCE_AT_EXIT;
    EACH_SLOT(slot)
        await_return(slot, deadline);
}

/* An exit handler that a library's constructor registers runs only after every destructor. This destructor
 * runs before the libraries'. */
__attribute__((destructor)) static void before_libraries_end(void)
{
    if (sw_callback_thread_tid())
        at_exit(0, NULL);
}

static struct slot *find(selfwatch_callback *function, const void *context)
{
    EACH_SLOT(slot)
        if (slot->function == function && slot->context == context &&
            (slot->state == ACTIVE || slot->running))
            return slot;
    return NULL;
}

static bool is_in_library(selfwatch_callback *function)
{
    struct dl_find_object found;
    return _dl_find_object((void *)function, &found) == 0 && *found.dlfo_link_map->l_name;
}

static struct slot *claim(void)
{
    EACH_SLOT(slot) {
        int free = FREE;
        if (!slot->running && atomic_compare_exchange_strong(&slot->state, &free, CLAIMED))
            return slot;
    }
    sw_note(SW_NOTE_FEATURE_OFF, "a callback was refused: there is room for %d", MAX_CALLBACKS);
    return NULL;
}

static bool add(selfwatch_callback *function, void *context)
{
    static _Atomic int exit_handlers;
    struct slot *slot = find(function, context);
    int removed = FREE;
    if (slot && (slot->state == ACTIVE || atomic_compare_exchange_strong(&slot->state, &removed, ACTIVE)))
        return true;
    if (!(slot = claim()))
        return false;
    /* Registered anew for each callback, so as to run before the destructor of whatever was constructed for
     * it. */
    if (exit_handlers < MAX_CALLBACKS && ++exit_handlers)
        on_exit(at_exit, NULL);
    slot->function = function;
    slot->context = context;
    slot->in_library = is_in_library(function);
    slot->first = delivery.posted;
    slot->state = ACTIVE;
    return true;
}

int sw_callback_add(selfwatch_callback *function, void *context)
{
    if (!function || !sw_agent_prepare() || !sw_in_own_process() || !sw_callback_thread_start())
        return false;
    /* One at a time, or two threads could each add the same, and a removal would leave one. */
    uint64_t deadline = sw_now() + PATIENCE;
    while (atomic_exchange(&delivery.adding, true) && sw_await_change(&delivery.adding, true, deadline))
        continue;
    bool added = add(function, context);
    sw_announce(&delivery.adding, false);
    return added;
}

int sw_callback_remove(selfwatch_callback *function, void *context)
{
    struct slot *slot = find(function, context);
    if (!slot)
        return true;
    int active = ACTIVE;
    atomic_compare_exchange_strong(&slot->state, &active, FREE);
    if (!slot->running || sw_on_callback_thread())
        return true;
    return sw_in_own_process() && !delivery.exiting && await_return(slot, sw_now() + PATIENCE);
}

void sw_callbacks_post(const struct sw_notification *notification)
{
    /* A program that is dying of a signal cannot safely run callbacks. */
    if (sw_death.signal)
        return;
    uint64_t at = delivery.posted, oldest = at - QUEUE_SIZE;
    if (atomic_compare_exchange_strong(&delivery.taken, &oldest, oldest + 1))
        delivery.lost++;
    queue[at % QUEUE_SIZE] = *notification;
    delivery.posted = at + 1;
}

void sw_callbacks_release(void)
{
    if (sw_callbacks_pending())
        sw_callback_thread_wake();
}

bool sw_callbacks_pending(void)
{
    return delivery.taken != delivery.posted && !delivery.exiting;
}

static void leave(struct slot *slot)
{
    sw_announce(&slot->running, false);
}

static void call(struct slot *slot, const selfwatch_incident *incident, uint64_t position)
{
    slot->running = true;
    for (int unloading; (unloading = delivery.unloading); slot->running = true) {
        leave(slot);
        sw_await_change(&delivery.unloading, unloading, SW_FOR_EVER);
    }
    if (slot->state == ACTIVE && slot->first <= position && !delivery.exiting && !sw_death.signal)
        slot->function(incident, slot->context);
    leave(slot);
}

void sw_callbacks_deliver_next(void)
{
    struct sw_notification notification;
    uint64_t at = delivery.taken;
    do /* the watcher takes a place before it writes over it */
        notification = queue[at % QUEUE_SIZE];
    while (!atomic_compare_exchange_strong(&delivery.taken, &at, at + 1));
    uint64_t lost = delivery.lost;
    notification.incident.name = notification.name;
    notification.incident.counter = notification.counter;
    notification.incident.lost = lost - delivery.lost_and_reported;
    delivery.lost_and_reported = lost;
    EACH_SLOT(slot)
        if (slot->state == ACTIVE && sw_on_callback_thread())
            call(slot, &notification.incident, at);
}

void sw_callbacks_abandon(void)
{
    EACH_SLOT(slot)
        if (slot->running)
            leave(slot);
}

bool sw_callbacks_before_unload(void)
{
    bool any = false;
    EACH_SLOT(slot)
        any |= slot->in_library && (slot->state == ACTIVE || slot->running);
    if (!any || !sw_in_own_process())
        return false;
    delivery.unloading++;
    EACH_SLOT(slot)
        if (slot->in_library && !await_return(slot, sw_now() + sw_callback_thread_patience(PATIENCE)))
            sw_callback_thread_waited_in_vain(PATIENCE);
    return true;
}

void sw_callbacks_after_unload(void)
{
    EACH_SLOT(slot) {
        int active = ACTIVE;
        if (slot->state == ACTIVE && slot->in_library && !is_in_library(slot->function) &&
            atomic_compare_exchange_strong(&slot->state, &active, FREE))
            sw_note(SW_NOTE_INFO, "a callback was removed, because its library was unloaded");
    }
    /* A destructor may have forked. */
    if (delivery.unloading && !--delivery.unloading)
        sw_wake_all(&delivery.unloading);
}

void sw_callbacks_forked(void)
{
    delivery = (__typeof__(delivery)){.exiting = delivery.exiting};
    EACH_SLOT(slot)
        if (slot->function) {
            slot->running = false;
            slot->first = 0;
        }
    sw_callback_thread_forked();
}
