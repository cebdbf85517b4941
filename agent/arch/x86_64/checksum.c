#include "agent/arch/checksum.h"

#include <cpuid.h>
#include <nmmintrin.h>
#include <stdatomic.h>
#include <string.h>

bool sw_has_crc32c(void)
{
    /* Asked once, because cpuid traps in a virtual machine. */
    static _Atomic unsigned features;
    if (!features) {
        unsigned a, b, c, d;
        __cpuid(1, a, b, c, d);
        features = c | bit_SSE3; /* never 0 */
    }
    return features & bit_SSE4_2;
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
