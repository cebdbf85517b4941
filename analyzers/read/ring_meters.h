/* Reads the program's own meters, and the user's labels, from a ring. Context: tool. */
#pragma once
#include "agent/abi/meters.h"
#include "agent/abi/ring.h"

struct sw_ring_meter {
    char name[SW_METER_NAME_SIZE]; /* valid, as sw_meter_name_is_valid has it */
    enum sw_meter_type type;
    struct sw_meter_value latest, previous;
};

struct sw_ring_meters {
    struct sw_ring_meter *items; /* in the order of first use */
    size_t count;
    uint64_t latest_ns, previous_ns;
    uint64_t refused; /* updates so far that no meter took */
};

/* Returns 0, also if there are none; -EAGAIN if the ring never stood still; or -EBADMSG. It leaves `meters`
 * empty unless it returns 0. */
int sw_ring_read_meters(int ring, struct sw_ring_meters *meters);
void sw_ring_meters_free(struct sw_ring_meters *meters);

/* Per second over the latest interval: a counter's growth, or the spans that ended. */
double sw_ring_meter_rate(const struct sw_ring_meters *meters, const struct sw_ring_meter *meter);

/* The text of the process's `labels` setting, unchecked; empty if it has none. */
void sw_ring_read_labels(int ring, const struct sw_ring *header, char labels[SW_RING_LABELS_SIZE]);
