/* The user's [rule NAME] sections, as recordings hold them. Context: signal. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/abi/incidents.h"

#define SW_MAX_NAMED_RULES 16
#define SW_RULE_COUNTER_SIZE 80

/* A letter or digit, then those, '_', '-' and '.'. */
bool sw_rule_name_is_valid(const char *name, size_t length);

/* RULE, for one whose counter is not built in: when watching begins, and again when the counter has appeared.
 * RULE_TRIPPED, evidence of a `rule` incident. Its text: the rule's suppress patterns. The other evidence is
 * a PILE, or a REQUEST and what goes with that. */
struct sw_rule_head {
    char name[SW_RULE_NAME_SIZE], counter[SW_RULE_COUNTER_SIZE];
    uint64_t for_ns;
    uint32_t unit, flags;
};
#define SW_RULE_BELOW 1U
#define SW_RULE_PER_SECOND 2U
#define SW_RULE_ESTIMATE 4U
#define SW_RULE_UNSEEN 8U /* its counter has not appeared */
#define SW_RULE_AUTO \
    16U /* the agent chose the event; with wall, a THREAD_STATES lists those that never used the meter */
#define SW_RULE_UNSUITED 32U /* it is off, because its threshold does not suit the meter */
