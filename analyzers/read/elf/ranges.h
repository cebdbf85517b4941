/* Address ranges that may overlap, searched by address. Context: tool. All zeros is an empty table. */
#pragma once
#include <stdint.h>

#include "analyzers/base/memory.h"

struct sw_range {
    uint64_t start, end;
    uint64_t reach; /* the greatest end of this range and those before it */
    uint64_t value;
};
typedef SW_ARRAY(struct sw_range) sw_ranges;

/* Ignores an empty range. */
void sw_ranges_add(sw_ranges *ranges, uint64_t start, uint64_t end, uint64_t value);
/* Call after adding and before finding. */
void sw_ranges_sort(sw_ranges *ranges);
/* The ranges that hold an address, latest start first: pass NULL, then each result, until it is NULL. */
const struct sw_range *sw_ranges_find(const sw_ranges *ranges, uint64_t address,
                                      const struct sw_range *after);
