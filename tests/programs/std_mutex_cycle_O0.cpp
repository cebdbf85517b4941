// flags: -O0
#include "tests/programs/std_mutex_cycle.h"

int main()
{
    bank::deadlock();
}
