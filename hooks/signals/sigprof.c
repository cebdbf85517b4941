/* The calls by which a program blocks SIGPROF, or shows that it uses the signal. See also signal.c. */
#include "agent/core/threads/timer.h"
#include "hooks/hook.h"

#define BEFORE(first, type, name, parameters, arguments) \
    SW_HOOK(type, name, parameters)                      \
    {                                                    \
        first;                                           \
        return SW_FORWARD(name, arguments);              \
    }
#define MASKS(name)                                                               \
    BEFORE(if (set) sw_timer_mask_changing(how, *sw_kernel_mask(set)), int, name, \
           (int how, sigset_t *set, sigset_t *old), (how, set, old))
#define WAITS(name, parameters, arguments) \
    BEFORE(sw_timers_yield_if_in(set), int, name, parameters, arguments)
/* The C library sets its profiler's handler by a call that reaches no hook. */
#define PROFILES(name, parameters, arguments) BEFORE(sw_timers_yield(), int, name, parameters, arguments)

// clang-format off
MASKS(sigprocmask)
MASKS(pthread_sigmask)
BEFORE(sw_timer_mask_changing(SIG_BLOCK, (unsigned)mask),   int, sigblock,   (int mask), (mask))
BEFORE(sw_timer_mask_changing(SIG_SETMASK, (unsigned)mask), int, sigsetmask, (int mask), (mask))
BEFORE(if (number == SIGPROF) sw_timers_yield(), int, sighold,   (int number), (number))
BEFORE(if (number == SIGPROF) sw_timers_yield(), int, sigignore, (int number), (number))

WAITS(sigwait,      (const sigset_t *set, int *number), (set, number))
WAITS(sigwaitinfo,  (const sigset_t *set, siginfo_t *info), (set, info))
WAITS(sigtimedwait, (const sigset_t *set, siginfo_t *info, const void *timeout), (set, info, timeout))

PROFILES(profil,       (void *counts, size_t size, size_t offset, unsigned scale), (counts, size, offset, scale))
PROFILES(sprofil,      (void *regions, int count, void *tick, unsigned flags), (regions, count, tick, flags))
PROFILES(monstartup,   (unsigned long low, unsigned long high), (low, high))
PROFILES(__monstartup, (unsigned long low, unsigned long high), (low, high))
// clang-format on
