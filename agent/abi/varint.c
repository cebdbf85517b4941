#include "agent/abi/recording.h"

size_t sw_varint_put(uint8_t out[SW_VARINT_MAX], uint64_t value)
{
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        out[length++] = (uint8_t)(value | 0x80);
    out[length++] = (uint8_t)value;
    return length;
}

size_t sw_varint_get(const uint8_t *bytes, size_t size, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size && i < SW_VARINT_MAX; i++) {
        sum |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
        if (bytes[i] < 0x80) {
            *value = sum;
            return i + 1;
        }
    }
    return 0;
}
