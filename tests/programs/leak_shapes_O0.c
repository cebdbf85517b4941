/* flags: -O0 */
#include "tests/programs/leak_shapes.h"
