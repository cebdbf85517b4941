#include "agent/arch/checksum.h"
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

uint32_t sw_checksum(uint32_t so_far, const void *data, size_t size)
{
    return ~(sw_has_crc32c() ? sw_crc32c : by_bits)(~so_far, data, size);
}
