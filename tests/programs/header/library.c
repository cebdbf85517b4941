/* Linked to a program, its constructor runs before the agent's. */
#include <selfwatch.h>

__attribute__((constructor)) static void on_load(void)
{
    selfwatch_counter_add("loaded", 1);
}
