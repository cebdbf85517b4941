/* Every way to let go of a thread. C11's functions also return 0 for success. */
#include <pthread.h>

#include "agent/core/threads/joinable.h"
#include "hooks/hook.h"

#define JOINS(name, parameters, arguments)               \
    SW_HOOK(int, name, parameters)                       \
    {                                                    \
        _Atomic uintptr_t *found = sw_joinable_find(id); \
        int error = SW_FORWARD(name, arguments);         \
        if (!error)                                      \
            sw_joinable_release(found, id);              \
        return error;                                    \
    }

#define JOINS_FOR_GOOD(name, result_type)                               \
    SW_HOOK(int, name, (pthread_t id, result_type value))               \
    {                                                                   \
        _Atomic uintptr_t *found = sw_joinable_find(id);                \
        struct sw_thread *self = sw_thread_current();                   \
        struct sw_call outer = {0};                                     \
        if (self)                                                       \
            outer = sw_call_begin(self, SW_WAIT_JOIN, id, SW_CALLER()); \
        int error = SW_NEXT(name)(id, value);                           \
        if (self)                                                       \
            sw_call_end(self, &outer);                                  \
        if (!error)                                                     \
            sw_joinable_release(found, id);                             \
        return error;                                                   \
    }

/* Released first, since the id of a thread that has ended is free for reuse once it is detached. */
#define DETACHES(name)                                 \
    SW_HOOK(int, name, (pthread_t id))                 \
    {                                                  \
        sw_joinable_release(sw_joinable_find(id), id); \
        return SW_NEXT(name)(id);                      \
    }

// clang-format off
JOINS_FOR_GOOD(pthread_join, void **)
JOINS_FOR_GOOD(thrd_join, int *)
JOINS(pthread_tryjoin_np,   (pthread_t id, void **result), (id, result))
JOINS(pthread_timedjoin_np, (pthread_t id, void **result, const struct timespec *until), (id, result, until))
JOINS(pthread_clockjoin_np, (pthread_t id, void **result, clockid_t clock, const struct timespec *until), (id, result, clock, until))

DETACHES(pthread_detach)
DETACHES(thrd_detach)
// clang-format on
