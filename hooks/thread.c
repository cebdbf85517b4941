#include <errno.h>
#include <pthread.h>

#include "agent/core/solitude.h"
#include "agent/core/timer.h"
#include "hooks/hook.h"

typedef void *start_function(void *);

static void *begin(void *state)
{
    struct sw_thread *thread = state;
    start_function *start = thread->start;
    void *argument = thread->argument;
    int saved_errno = errno;
    sw_thread_begin(thread, (uintptr_t)__builtin_frame_address(0));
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
    }
    return thread;
}

static int created(struct sw_thread *thread, bool first, int error)
{
    if (first && sw_lifecycle())
        sw_timers_keep_handler();
    if (error)
        sw_thread_give_back(thread);
    return error;
}

SW_HOOK(int, pthread_create,
        (pthread_t * id, const pthread_attr_t *attributes, start_function *start, void *argument))
{
    bool first = sw_seems_alone();
    struct sw_thread *thread = reserve(attributes, start, argument);
    if (!thread)
        return SW_NEXT(pthread_create)(id, attributes, start, argument);
    return created(thread, first, SW_NEXT(pthread_create)(id, attributes, begin, thread));
}

/* Its function returns an int, in the register that a pointer would be in. */
SW_HOOK(int, thrd_create, (pthread_t * id, start_function *start, void *argument))
{
    bool first = sw_seems_alone();
    struct sw_thread *thread = reserve(NULL, start, argument);
    if (!thread)
        return SW_NEXT(thrd_create)(id, start, argument);
    return created(thread, first, SW_NEXT(thrd_create)(id, begin, thread));
}

SW_HOOK(int, pthread_setname_np, (pthread_t id, const char *name))
{
    int error = SW_NEXT(pthread_setname_np)(id, name);
    sw_agent.renames++;
    return error;
}
