#include <errno.h>
#include <pthread.h>

#include "hooks/hook.h"

static void *begin(void *state)
{
    struct sw_thread *thread = state;
    void *(*start)(void *) = thread->start;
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

SW_HOOK(int, pthread_create,
        (pthread_t * id, const pthread_attr_t *attributes, void *(*start)(void *), void *argument))
{
    struct sw_thread *thread = (sw_thread_current(), sw_agent_on()) ? sw_thread_reserve() : NULL;
    if (!thread)
        return SW_NEXT(pthread_create)(id, attributes, start, argument);
    thread->start = start;
    thread->argument = argument;
    thread->stack_size = stack_size_of(attributes);
    int error = SW_NEXT(pthread_create)(id, attributes, begin, thread);
    if (error)
        sw_thread_give_back(thread);
    return error;
}

SW_HOOK(int, pthread_setname_np, (pthread_t id, const char *name))
{
    int error = SW_NEXT(pthread_setname_np)(id, name);
    sw_agent.renames++;
    return error;
}
