/* Every way to let go of a thread. C11's functions also return 0 for success. */
#include <pthread.h>

#include "agent/core/joinable.h"
#include "hooks/hook.h"

#define JOINS(name, parameters, arguments)               \
    SW_HOOK(int, name, parameters)                       \
    {                                                    \
        _Atomic uintptr_t *found = sw_joinable_find(id); \
        int error = SW_NEXT(name) arguments;             \
        if (!error)                                      \
            sw_joinable_release(found, id);              \
        return error;                                    \
    }

/* Released first, since the id of a thread that has ended is free for reuse once it is detached. */
#define DETACHES(name)                                 \
    SW_HOOK(int, name, (pthread_t id))                 \
    {                                                  \
        sw_joinable_release(sw_joinable_find(id), id); \
        return SW_NEXT(name)(id);                      \
    }

// clang-format off
JOINS(pthread_join,         (pthread_t id, void **result), (id, result))
JOINS(pthread_tryjoin_np,   (pthread_t id, void **result), (id, result))
JOINS(pthread_timedjoin_np, (pthread_t id, void **result, const struct timespec *until), (id, result, until))
JOINS(pthread_clockjoin_np, (pthread_t id, void **result, clockid_t clock, const struct timespec *until), (id, result, clock, until))
JOINS(thrd_join,            (pthread_t id, int *result), (id, result))

DETACHES(pthread_detach)
DETACHES(thrd_detach)
// clang-format on
