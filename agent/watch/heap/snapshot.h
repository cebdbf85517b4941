/* Snapshots of live memory by stack. They hold up no thread, so each is true of a short span of time, not of
 * an instant. Context: watcher. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/private_heap.h"
#include "agent/watch/record/feature.h"

/* Its rows are struct sw_heap_row, sorted by interned stack id. Zeroed, it is empty. */
struct sw_snapshot {
    uint64_t time_ns, resident_bytes;
    uint64_t limit_bytes, limited_bytes;
    struct sw_resident_parts parts;
    bool divided;
    struct sw_vector rows;
};

/* Replaces what `snapshot` held. Blocks allocated after `previous_ns` count as new. */
void sw_snapshot_take(struct sw_snapshot *snapshot, uint64_t previous_ns, const struct sw_reading *reading);
/* The same for routine use: it costs less, and does not divide resident memory into its parts. */
void sw_snapshot_take_rows(struct sw_snapshot *snapshot, uint64_t previous_ns,
                           const struct sw_reading *reading);
void sw_snapshot_write(const struct sw_snapshot *snapshot, uint32_t incident, uint32_t number,
                       uint32_t flags);
void sw_snapshot_free(struct sw_snapshot *snapshot);
