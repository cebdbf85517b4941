/* What resident memory consists of, from the kernel's figures and without a call into the allocator.
 * Context: watcher. */
#pragma once
#include <stdbool.h>

#include "agent/abi/records.h"

/* To be called just after sw_weigh_mappings. False if /proc cannot be read. */
bool sw_resident_divide(struct sw_resident_parts *parts);
