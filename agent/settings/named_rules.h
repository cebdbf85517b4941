/* The user's [rule NAME] sections. Each takes a slot, which is the name's for the life of the process. Names
 * that differ only in letter case, or in '-', '.' and '_', are one name, since a variable cannot tell them
 * apart. Context: hook, one thread at a time. */
#pragma once
#include "agent/settings/settings.h"
#include "agent/settings/threshold.h"

#define SW_NO_RULE (-1)

/* The slot of the rule that the first `length` bytes name; or SW_NO_RULE, with the reason added to `fault`.
 */
int sw_named_rule_claim(const char *name, size_t length, struct sw_phrase *fault);
/* Finds a rule that has a slot already, and claims none. */
int sw_named_rule_find(const char *name, size_t length);
int sw_named_rule_count(void);
void sw_named_rules_forget(void);

/* The name in lower case and with '_' for '-' and '.'. */
const char *sw_named_rule_id(int slot);
/* The name as the user wrote it. */
const char *sw_named_rule_name(const struct sw_settings *settings, int slot);

/* The built-in counter that a rule names, or SW_COUNTER_NONE for one of the program's own. */
unsigned sw_named_rule_counter(const struct sw_named_rule *rule);
struct sw_scale sw_counter_scale(enum sw_counter counter);

/* Reads the rule's `above` or `below`. If that does not suit the scale, adds why to `fault` and returns
 * false. */
bool sw_named_rule_threshold(const struct sw_named_rule *rule, struct sw_scale *scale, double *threshold,
                             struct sw_phrase *fault);

/* SW_NO_SETTING if the rule's keys make sense together, or it is switched off by name. Otherwise adds what is
 * wrong to `fault`, and returns the setting that is at fault or is missing. */
int sw_named_rule_check(const struct sw_settings *settings, int slot, struct sw_phrase *fault);
