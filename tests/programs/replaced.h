/* A library whose two versions differ only in the name of the function that allocates. */
#include "tests/programs/subject.h"

static FRAME void *ALLOCATOR(void)
{
    return malloc(64 << 20);
}

void *library_work(void);
FRAME void *library_work(void)
{
    return ALLOCATOR();
}
