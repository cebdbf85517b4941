/* flags: -O2 */
#include "tests/programs/slow_io.h"
