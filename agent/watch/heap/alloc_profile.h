/* Writes the totals of the allocation sites. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"
#include "agent/core/base/private_heap.h"
#include "agent/watch/record/event_source.h"

extern const struct sw_event_source sw_source_alloc;

/* `marks` begins empty. Brings it up to now, and adds to `rows`, unless that is NULL, a struct sw_site_row
 * with an interned stack for each site that has allocated since. */
void sw_sites_since(struct sw_vector *marks, struct sw_vector *rows);

/* Writes such rows as an incident's evidence, and frees them. */
void sw_sites_write(struct sw_vector *rows, uint32_t incident);
