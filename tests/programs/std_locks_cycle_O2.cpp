// flags: -O2
#include "tests/programs/std_locks_cycle.h"

int main()
{
    store::deadlock();
}
