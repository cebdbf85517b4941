/* A second translation unit, whose first call is not in a constructor. */
#include <selfwatch.h>

void count_elsewhere(void);

void count_elsewhere(void)
{
    selfwatch_counter_add("elsewhere", 1);
}
