#include <errno.h>
#include <pthread.h>

#include "agent/core/base/sandbox.h"
#include "agent/core/glibc/single_threaded.h"
#include "agent/core/stacks/capture.h"
#include "agent/core/threads/joinable.h"
#include "agent/core/threads/timer.h"
#include "hooks/collectors.h"
#include "hooks/hook.h"

typedef void *start_function(void *);

static void *begin(void *state)
{
    struct sw_thread *thread = state;
    start_function *start = thread->start;
    void *argument = thread->argument;
    int saved_errno = errno;
    sw_joinable_begin(thread->join_claim, pthread_self());
    sw_thread_begin(thread, (uintptr_t)__builtin_frame_address(0));
    const struct sw_lifecycle *lifecycle = sw_agent.named_events ? sw_lifecycle() : NULL;
    if (lifecycle)
        lifecycle->thread_began();
    errno = saved_errno;
    return start(argument);
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    size_t size = 0;
    if (!attributes)
        pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    return size;
}

static struct sw_thread *reserve(const pthread_attr_t *attributes, start_function *start, void *argument)
{
    sw_thread_current();
    struct sw_thread *thread = sw_in_own_process() ? sw_thread_reserve() : NULL;
    if (thread) {
        thread->start = start;
        thread->argument = argument;
        thread->stack_size = stack_size_of(attributes);
        sw_self->creating_thread = sw_self->real;
    }
    return thread;
}

/* Returns the new thread's claim among the joinable threads, or 0. */
static uint64_t note_creator(struct sw_thread *thread, const pthread_attr_t *attributes,
                             struct sw_caller caller)
{
    struct sw_thread *self = sw_enter();
    if (!self)
        return 0;
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes)
        pthread_attr_getdetachstate(attributes, &state);
    sw_capture_stack_into(self, &caller, &thread->creator);
    uint64_t claim = state == PTHREAD_CREATE_JOINABLE ? sw_joinable_claim(self, thread, &caller) : 0;
    sw_leave(self);
    return claim;
}

/* The new thread may have freed the memory that its id went to, so that is read without faulting, and only if
 * the thread has yet to begin. */
static int created(struct sw_thread *thread, bool first, uint64_t claim, const pthread_t *id, int error)
{
    sw_self->creating_thread = false;
    pthread_t value = 0;
    if (error ||
        (sw_joinable_pending(claim) && sw_agent_on() && sw_copy_checked(&value, (uintptr_t)id, sizeof value)))
        sw_joinable_identify(claim, value);
    if (first && sw_lifecycle())
        sw_timers_keep_handler();
    if (error)
        sw_thread_give_back(thread);
    return error;
}

SW_HOOK(int, pthread_create,
        (pthread_t * id, const pthread_attr_t *attributes, start_function *start, void *argument))
{
    bool first = sw_is_single_threaded();
    struct sw_thread *thread = reserve(attributes, start, argument);
    if (!thread)
        return SW_NEXT(pthread_create)(id, attributes, start, argument);
    sw_jvm_notice(SW_CALLER().pc, argument);
    uint64_t claim = note_creator(thread, attributes, SW_CALLER());
    return created(thread, first, claim, id, SW_NEXT(pthread_create)(id, attributes, begin, thread));
}

/* A C11 thread's function returns an int, in the register that a pointer would be in. */
SW_HOOK(int, thrd_create, (pthread_t * id, start_function *start, void *argument))
{
    bool first = sw_is_single_threaded();
    struct sw_thread *thread = reserve(NULL, start, argument);
    if (!thread)
        return SW_NEXT(thrd_create)(id, start, argument);
    uint64_t claim = note_creator(thread, NULL, SW_CALLER());
    return created(thread, first, claim, id, SW_NEXT(thrd_create)(id, begin, thread));
}

SW_HOOK(int, pthread_setname_np, (pthread_t id, const char *name))
{
    int error = SW_NEXT(pthread_setname_np)(id, name);
    sw_agent.renames++;
    return error;
}
