/* The arithmetic of pauses. Context: watcher or tool. */
#pragma once
#include <stddef.h>

#include "agent/abi/notices.h"
#include "agent/abi/pauses.h"

#define SW_PAUSES_REMEMBERED 256

/* Counts overlapping pauses once. All zeros is empty. */
struct sw_pause_ledger {
    uint64_t total_ns;
    struct sw_pauses_head by_cause;
    size_t added;
    struct sw_ledger_entry {
        struct sw_pause_row row;
        uint64_t in_total_ns, in_cause_ns;
    } recent[SW_PAUSES_REMEMBERED];
};

/* A row that does not fill its span is taken to be spread evenly over it. Its cause must be in the table. */
void sw_pause_ledger_add(struct sw_pause_ledger *ledger, const struct sw_pause_row *row);

/* What a cgroup's cpu.stat gained, and its limit. */
struct sw_throttling {
    uint64_t periods, summed_ns; /* the time is summed over CPUs */
    uint64_t quota_ns, period_ns;
};

/* For how long the throttling delayed a program that ran, or was ready to, for `demand_ns`. */
uint64_t sw_throttled_ns(const struct sw_throttling *throttling, uint64_t demand_ns);

#define SW_PAUSE_SHARE_SECONDS 10

/* The time lost to pauses in each of the last seconds of a process's life. All zeros is empty. */
struct sw_pause_share {
    uint64_t age_ns;
    uint64_t lost_ns[SW_PAUSE_SHARE_SECONDS];
};

/* Whether a pause says something about the program. A stop is someone's wish, and short waits for a CPU are
 * the lot of every thread on a busy machine. */
bool sw_pause_is_loss(const struct sw_pause_row *row, uint64_t threshold_ns);

/* `lost_ns` is what was found since the last call. */
void sw_pause_share_add(struct sw_pause_share *share, uint64_t age_ns, uint64_t lost_ns);

/* Why the latest pauses, of which `longest` is the longest, are expected; or SW_NOTICE_NONE. */
enum sw_notice sw_pause_notice(const struct sw_pause_share *share, const struct sw_pause_row *longest);
