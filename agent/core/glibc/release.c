#include "agent/core/glibc/release.h"

#include <gnu/libc-version.h>

#include "agent/arch/symbol_versions.h"
#include "agent/core/base/text.h"

static uint64_t rank(const char *release)
{
    uint64_t major = sw_take_number(&release, 10);
    release += *release == '.';
    return major << 32 | sw_take_number(&release, 10);
}

bool sw_glibc_is_supported(void)
{
    return rank(gnu_get_libc_version()) >= rank(SW_MIN_GLIBC);
}
