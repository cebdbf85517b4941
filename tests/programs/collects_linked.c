/* link: gc */
#define GC(name) GC_##name
#include "collects.h"
