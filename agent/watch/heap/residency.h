/* How much of the mappings is in memory, found within a bounded cost. Context: watcher. */
#pragma once
#include "agent/watch/heap/address_map.h"

/* What may still be spent, in pages looked at; a system call counts as many. */
typedef int64_t sw_effort;
#define SW_EFFORT_PER_INTERVAL ((sw_effort)1 << 18)
#define SW_EFFORT_PER_SNAPSHOT ((sw_effort)1 << 23)

/* The resident bytes of a range of whole pages, as far as it is mapped and the effort lasts. */
uint64_t sw_resident_in(uintptr_t start, uintptr_t end, sw_effort *effort);

/* Brings the map up to date, and weighs the program's mappings: new ones first, then the others in turn.
 * Returns the sum. Nothing is weighed while neither the map nor `resident_bytes` changes. */
uint64_t sw_weigh_mappings(uint64_t resident_bytes, sw_effort effort);

SW_INLINE bool sw_mapping_counts(const struct sw_mapping *mapping)
{
    return !(mapping->flags & (SW_MAPPING_RESERVED | SW_MAPPING_AGENTS | SW_MAPPING_ALLOCATORS));
}
