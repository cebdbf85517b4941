/* Waits on glibc's first condition variables are only passed on. See agent/arch/linking.h. */
#include "agent/arch/linking.h"
#include "hooks/hook.h"

#ifdef SW_GLIBC_CONDITIONS_VERSION
SW_HOOK(int, oldest_pthread_cond_wait, (void *condition, void *mutex))
{
    return SW_NEXT(oldest_pthread_cond_wait)(condition, mutex);
}
__asm__(".symver oldest_pthread_cond_wait, pthread_cond_wait@" SW_GLIBC_FIRST_VERSION);

SW_HOOK(int, oldest_pthread_cond_timedwait, (void *condition, void *mutex, const struct timespec *until))
{
    return SW_NEXT(oldest_pthread_cond_timedwait)(condition, mutex, until);
}
__asm__(".symver oldest_pthread_cond_timedwait, pthread_cond_timedwait@" SW_GLIBC_FIRST_VERSION);
#endif
