/* Reads the counter rings of watched processes. A ring may be wrong in any way, or shrink at any moment, so
 * it is read with pread and never mapped. ring_meters.h reads its meters and labels.
 * Context: tool. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "agent/abi/counters.h"
#include "agent/abi/ring.h"

struct sw_ring_slot {
    uint64_t time_ns;
    uint64_t counters[SW_COUNTER_COUNT]; /* 0 for those that an older agent lacks */
};

struct sw_ring_view {
    struct sw_ring header; /* its texts end in a NUL, and its rules are of known kinds, states and units */
    struct sw_ring_slot latest, previous; /* zeros until they are published */
    sw_ring_rule_names rule_names;        /* valid and distinct for each of its rules of the kind `rule` */
};

/* Returns 0; -ENODATA if the ring is not set up yet; -EPROTONOSUPPORT for a newer format; -EAGAIN if it never
 * stood still; or -EBADMSG. */
int sw_ring_read(int ring, struct sw_ring_view *view);

/* One of the slots of a header that sw_ring_read gave; `age` is 0 for the newest. Leaves `slot` alone if the
 * ring has none so old. The very oldest may be overwritten meanwhile. */
bool sw_ring_read_slot(int ring, const struct sw_ring *header, uint64_t age, struct sw_ring_slot *slot);

/* The NAME of a [rule NAME], or else the name of the kind. */
const char *sw_ring_rule_name(const struct sw_ring_view *view, const struct sw_ring_rule *rule);

/* A total's growth per second over the latest interval. */
double sw_ring_rate(const struct sw_ring_view *view, enum sw_counter counter);
/* A total's growth per second between any two slots. */
double sw_slot_rate(const struct sw_ring_slot *previous, const struct sw_ring_slot *latest,
                    enum sw_counter counter);

bool sw_ring_has_magic(int ring);
bool sw_ring_read_at(int ring, void *into, size_t size, uint64_t offset);

/* Calls `copy` until the watcher wrote nothing meanwhile, or it fails. Returns as sw_ring_read does. */
int sw_ring_copy_steadily(int ring, int (*copy)(int ring, void *context), void *context);

struct sw_shm_file {
    int directory, descriptor;
    const char *name;
    struct stat stat;
};

/* Opens, one at a time, the regular files with this prefix that belong to the user; for root, to anyone. */
void sw_shm_each(const char *directory, const char *prefix, void (*visit)(void *, const struct sw_shm_file *),
                 void *context);

/* Whether a watched process holds its lock on this ring or tally. */
bool sw_shm_is_held(int descriptor);
