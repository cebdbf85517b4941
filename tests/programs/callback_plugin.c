/* build: shared */
#include <selfwatch.h>
#include <semaphore.h>
#include <unistd.h>

/* It is still running when the library is closed. */
void dawdle(const selfwatch_incident *incident, void *begun)
{
    if (incident->phase != SELFWATCH_TRIPPED)
        return;
    sem_post(begun);
    usleep(50000);
    __asm__ volatile("");
}
