/* The anonymous mappings that the hooks have seen. Context: watcher, unless a function says otherwise. */
#pragma once
#include "agent/core/heap/mappings.h"

struct sw_mapping {
    uintptr_t start, end;
    uintptr_t caller;
    uint64_t position; /* in the log */
    uint64_t size;     /* as it was asked for */
    uint64_t resident; /* when last weighed */
    uint32_t stack, born;
    uint8_t flags, weighings;
    bool was_reserved; /* it was committed out of a reservation, as collectors do */
};

/* Disjoint, and highest first, which is the order in which the kernel hands them out. */
extern struct sw_address_map {
    struct sw_mapping *items;
    size_t count, capacity;
    uint64_t changes;
} sw_address_map;

/* Applies what has been logged. */
void sw_address_map_update(void);

/* The index of the highest mapping that starts below `address`, or the count. */
size_t sw_address_map_below(uintptr_t address);
