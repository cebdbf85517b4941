/* Which glibc the process runs on. Context: hook. */
#pragma once
#include <stdbool.h>

/* Whether it is SW_MIN_GLIBC or later. */
bool sw_glibc_is_supported(void);
