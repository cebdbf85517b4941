/* Evidence of the cause, for the rules of things that pile up. Context: watcher. */
#pragma once
#include "agent/watch/cases/known_causes.h"
#include "agent/watch/heap/snapshot.h"
#include "agent/watch/io/census.h"

/* Makes the evidence what each site gained over these snapshots, oldest first. To show a new cause a site
 * must have grown steadily; with `all`, as for a report, any gain counts. */
void sw_case_weigh_snapshots(struct sw_case *self, const struct sw_snapshot *const *snapshots, unsigned count,
                             bool all);

/* Makes the evidence what a census found to be recent. */
void sw_case_weigh_census(struct sw_case *self, const struct sw_census *census);

/* While a count rises in its cooldown, sometimes counts what was made since the last report. The case may
 * then open if a new cause has made `growth` of it. `next_ns` is the caller's, and zero at first. */
void sw_case_seek_new_pile(struct sw_case *self, void (*count)(struct sw_census *), double growth,
                           uint64_t *next_ns);
