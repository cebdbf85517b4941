/* What has survived a JVM's collections, read from the counters that HotSpot publishes for jstat.
 * Context: watcher. */
#pragma once
#include "agent/watch/heap/address_map.h"

/* The survivor spaces, the old generation and the classes; 0 without a JVM that publishes them. */
uint64_t sw_jvm_surviving_bytes(uint64_t now_ns);

/* Whether that figure speaks for the mapping, whose resident size then says nothing about a leak. */
bool sw_jvm_owns(const struct sw_mapping *mapping);
