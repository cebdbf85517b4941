/* What the fuzz targets share. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The stack trace names the line. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())
