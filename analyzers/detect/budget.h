/* How much wider must the gaps between samples be, for sampling to stay within its share of the program's CPU
 * time? Pure. Context: watcher. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* A gap becomes at most 1,024 times as wide, so that sampling never stops altogether. */
#define SW_MAX_DOUBLINGS 10U

enum sw_sampler { SW_SAMPLER_HEAP, SW_SAMPLER_CPU, SW_SAMPLER_COUNT };

/* Zeroed, no gap is widened. */
struct sw_budget {
    unsigned doublings[SW_SAMPLER_COUNT];
    bool was_over;
};

struct sw_spending {
    uint64_t wall_ns, program_ns;
    uint64_t cost_ns[SW_SAMPLER_COUNT]; /* 0 for a sampler that is exempt */
};

/* Takes one period's spending. A single period over the share is tolerated, since new code costs most when it
 * is first seen. */
void sw_budget_decide(struct sw_budget *budget, const struct sw_spending *spending, double share);
