// build: shared
// link: -nostdlib
/* Linked without the C library, it asks for no version of anything, and is given the oldest. */
#include "tests/programs/old_condition.h"

__attribute__((visibility("default"))) int wait_without_versions(void);

int wait_without_versions(void)
{
    return wait_twice();
}
