/* CRC-32C by the processor's own instruction. Context: signal. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool sw_has_crc32c(void);

/* Only if sw_has_crc32c. Inverts neither `crc` nor the result. */
uint32_t sw_crc32c(uint32_t crc, const uint8_t *bytes, size_t size);
