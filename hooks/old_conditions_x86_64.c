/* Waits on glibc's first condition variables are only passed on. See versions_x86_64.map. */
#include "hooks/hook.h"

SW_HOOK(int, oldest_pthread_cond_wait, (void *condition, void *mutex))
{
    return SW_NEXT(oldest_pthread_cond_wait)(condition, mutex);
}
__asm__(".symver oldest_pthread_cond_wait, pthread_cond_wait@GLIBC_2.2.5");

SW_HOOK(int, oldest_pthread_cond_timedwait, (void *condition, void *mutex, const struct timespec *until))
{
    return SW_NEXT(oldest_pthread_cond_timedwait)(condition, mutex, until);
}
__asm__(".symver oldest_pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
