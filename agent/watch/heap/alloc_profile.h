/* Writes the totals of the allocation sites. Context: watcher. */
#pragma once
#include "agent/core/base/base.h"
#include "agent/core/base/private_heap.h"
#include "agent/watch/totals/sources.h"

extern const struct sw_source sw_source_alloc;

/* For a new process. */
void sw_alloc_profile_begin(void);

/* Writes the samples of --profile alloc, and the peak, when they are due or this is the `last` chance. */
void sw_alloc_profile_update(bool last);

/* `marks` begins empty. Brings it up to now, and adds to `rows`, unless that is NULL, a struct sw_site_row
 * with an interned stack for each site that has allocated since. */
void sw_sites_since(struct sw_buffer *marks, struct sw_buffer *rows);

/* Writes such rows as an incident's evidence, and frees them. */
void sw_sites_write(struct sw_buffer *rows, uint32_t incident);
