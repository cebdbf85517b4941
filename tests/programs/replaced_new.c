// build: shared
#define ALLOCATOR new_allocator
#include "tests/programs/replaced.h"
