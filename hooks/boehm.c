/* Boehm GC has one handler for collection events. The agent takes that place, and keeps the program's. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>

#include "agent/core/glibc/rebind.h"
#include "agent/core/state/thread.h"
#include "agent/core/threads/pauses.h"
#include "hooks/collectors.h"

/* Of GC_EventType. */
enum { COLLECTION_START = 0, COLLECTION_END = 5, BEFORE_STOPPING_WORLD = 6, AFTER_STARTING_WORLD = 9 };

typedef void handler(int event);

enum { SETTER, GETTER, BINDING_COUNT };
static struct sw_binding bindings[BINDING_COUNT];
static handler *_Atomic programs_handler;

/* Events come under the collector's lock. */
static uint64_t began_ns;
static bool until_end, stopped_before;

/* With no other thread to go on, the program stands still for the sweep too. */
static void time_event(int event, struct sw_caller caller)
{
    if (event == COLLECTION_START) {
        until_end = sw_threads_living() <= 1;
        stopped_before = false;
        began_ns = until_end ? sw_pause_begin() : 0;
    } else if (event == BEFORE_STOPPING_WORLD) {
        /* A collection that is abandoned has no end, and an incremental step no start. */
        until_end &= !stopped_before;
        stopped_before = true;
        if (!until_end)
            began_ns = sw_pause_begin();
    } else if (event == (until_end ? COLLECTION_END : AFTER_STARTING_WORLD)) {
        sw_pause_end_at(SW_PAUSE_BOEHM_GC, began_ns, caller);
        began_ns = 0;
    }
}

static void on_event(int event)
{
    handler *theirs = programs_handler;
    time_event(event, SW_CALLER());
    if (theirs)
        theirs(event);
}

static void set_handler(handler *theirs)
{
    programs_handler = theirs == on_event ? programs_handler : theirs;
    /* The real setter waits for a collection that is under way, as the program expects. */
    ((void (*)(handler *))bindings[SETTER].real)(on_event);
}

static handler *get_handler(void)
{
    return programs_handler;
}

/* A callback of dl_iterate_phdr, so that no module is unloaded meanwhile. */
static int rebind(struct dl_phdr_info *module, size_t size, void *member)
{
    (void)module;
    (void)size;
    bindings[SETTER] = (struct sw_binding){"GC_set_on_collection_event", (void *)set_handler, NULL};
    bindings[GETTER] = (struct sw_binding){"GC_get_on_collection_event", (void *)get_handler, NULL};
    sw_rebind(member, bindings, BINDING_COUNT);
    return 1;
}

static bool has_collector(void)
{
    return sw_function_beside(bindings[SETTER].real, "GC_set_on_collection_event") == (void *)set_handler;
}

/* GC_init sets the handlers that stop threads, and holds no lock then. It may hold one when it sets the
 * handlers of faults. */
void sw_boehm_notice(int signal, uintptr_t caller)
{
    if (signal == SIGSEGV || signal == SIGBUS)
        return;
    handler *(*get)(void) = sw_function_beside((void *)caller, "GC_get_on_collection_event");
    if (!get || has_collector() || !sw_agent_prepare() || !sw_in_own_process() ||
        !sw_agent.settings.kinds[SW_INCIDENT_PAUSE].enabled)
        return;
    int saved_errno = errno;
    programs_handler = get();
    dl_iterate_phdr(rebind, (void *)caller);
    if (bindings[SETTER].real)
        set_handler(programs_handler);
    errno = saved_errno;
}
