#include <nmmintrin.h>
#include <string.h>
#include <sys/platform/x86.h>

#include "agent/abi/recording.h"

#define CASTAGNOLI 0x82f63b78U

static uint32_t by_bits(uint32_t crc, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ ((crc & 1) ? CASTAGNOLI : 0);
    }
    return crc;
}

__attribute__((target("sse4.2"))) static uint32_t by_instruction(uint32_t crc, const uint8_t *bytes,
                                                                 size_t size)
{
    for (uint64_t word; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        crc = (uint32_t)_mm_crc32_u64(crc, word);
    }
    for (size_t i = 0; i < size; i++)
        crc = _mm_crc32_u8(crc, bytes[i]);
    return crc;
}

uint32_t sw_checksum(uint32_t so_far, const void *data, size_t size)
{
    return ~(CPU_FEATURE_ACTIVE(SSE4_2) ? by_instruction : by_bits)(~so_far, data, size);
}
