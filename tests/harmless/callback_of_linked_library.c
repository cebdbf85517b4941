/* link: program_early_listener
 * A library adds a callback in its constructor, and there is an incident during its destructor.
 * The callback would use what has been destroyed. */
#include <selfwatch.h>

#include "tests/harmless/harmless.h"

int early_listener_calls(void);

int main(void)
{
    selfwatch_capture_stop(selfwatch_capture_start("io"));
    while (selfwatch_is_watched() && !early_listener_calls())
        usleep(1000);
    puts("ok");
}
