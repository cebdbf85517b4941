#include "agent/arch/checksum.h"

#include <nmmintrin.h>
#include <string.h>
#include <sys/platform/x86.h>

bool sw_has_crc32c(void)
{
    return CPU_FEATURE_ACTIVE(SSE4_2);
}

__attribute__((target("sse4.2"))) uint32_t sw_crc32c(uint32_t crc, const uint8_t *bytes, size_t size)
{
    for (uint64_t word; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        crc = (uint32_t)_mm_crc32_u64(crc, word);
    }
    for (size_t i = 0; i < size; i++)
        crc = _mm_crc32_u8(crc, bytes[i]);
    return crc;
}
