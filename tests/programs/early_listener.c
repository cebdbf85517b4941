/* build: shared
 * A library that adds a callback as it is loaded, which is before the agent's own start. */
#include <selfwatch.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int destroyed, calls;

static void count(const selfwatch_incident *incident, void *unused)
{
    (void)incident;
    (void)unused;
    if (destroyed)
        abort();
    calls++;
}

int early_listener_calls(void)
{
    return calls;
}

__attribute__((constructor)) static void construct(void)
{
    selfwatch_callback_add(count, NULL);
    selfwatch_capture_stop(selfwatch_capture_start("cpu"));
}

__attribute__((destructor)) static void destroy(void)
{
    destroyed = 1;
    selfwatch_capture_stop(selfwatch_capture_start("io"));
    usleep(100000);
}
