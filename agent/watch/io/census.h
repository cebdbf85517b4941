/* Counts things by the stack that made them and by what they are. Bounded. Context: watcher. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/private_heap.h"

/* Zeroed, it is empty. */
struct sw_census {
    struct sw_vector rows;
    uint64_t recent_ns; /* things made since then are recent */
    bool first_round;   /* the first round fills in only `earlier` */
};

struct sw_census_item {
    uint32_t stack; /* an interned id, a ticket or 0 */
    uint32_t flags;
    uintptr_t start;
    uint64_t made_ns; /* 0 if unknown */
    const char *label;
};

void sw_census_add(struct sw_census *census, const struct sw_census_item *item);
/* In rules/fd.c and rules/thread.c. */
void sw_census_count_descriptors(struct sw_census *census);
void sw_census_count_threads(struct sw_census *census);
void sw_census_write(struct sw_census *census, uint32_t incident, const struct sw_pile_head *head);
