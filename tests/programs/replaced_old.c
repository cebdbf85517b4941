// build: shared
#define ALLOCATOR old_allocator
#include "tests/programs/replaced.h"
