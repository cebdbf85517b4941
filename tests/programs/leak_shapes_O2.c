/* flags: -O2 */
#include "tests/programs/leak_shapes.h"
