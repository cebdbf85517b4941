/* flags: -O0 */
#include "tests/programs/slow_io.h"
