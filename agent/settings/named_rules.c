#include "agent/settings/named_rules.h"

#include <string.h>

static char ids[SW_MAX_NAMED_RULES][SW_RULE_NAME_SIZE];
static int claimed;

static void fold(const char *name, size_t length, char id[SW_RULE_NAME_SIZE])
{
    for (size_t i = 0; i < length; i++) {
        char letter = name[i];
        id[i] = (char)(letter == '-' || letter == '.'   ? '_'
                       : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a'
                                                        : letter);
    }
    id[length] = '\0';
}

int sw_named_rule_find(const char *name, size_t length)
{
    char id[SW_RULE_NAME_SIZE];
    if (!sw_rule_name_is_valid(name, length))
        return SW_NO_RULE;
    fold(name, length, id);
    for (int slot = 0; slot < claimed; slot++)
        if (strcmp(ids[slot], id) == 0)
            return slot;
    return SW_NO_RULE;
}

int sw_named_rule_claim(const char *name, size_t length, struct sw_phrase *fault)
{
    int slot = sw_named_rule_find(name, length);
    if (slot != SW_NO_RULE)
        return slot;
    if (!sw_rule_name_is_valid(name, length)) {
        sw_phrase_add(fault, "a rule's name starts with a letter or digit, and has at most ");
        sw_phrase_add_number(fault, SW_RULE_NAME_SIZE - 1);
        sw_phrase_add(fault, " of those, '_', '-' and '.'");
        return SW_NO_RULE;
    }
    if (claimed == SW_MAX_NAMED_RULES) {
        sw_phrase_add(fault, "that is too many rules; there may be ");
        sw_phrase_add_number(fault, SW_MAX_NAMED_RULES);
        return SW_NO_RULE;
    }
    fold(name, length, ids[claimed]);
    return claimed++;
}

int sw_named_rule_count(void)
{
    return claimed;
}

void sw_named_rules_forget(void)
{
    claimed = 0;
}

const char *sw_named_rule_id(int slot)
{
    return ids[slot];
}

const char *sw_named_rule_name(const struct sw_settings *settings, int slot)
{
    const char *name = settings->rules[slot].rule_name;
    return sw_named_rule_find(name, strlen(name)) == slot ? name : ids[slot];
}

unsigned sw_named_rule_counter(const struct sw_named_rule *rule)
{
    for (unsigned counter = 0; counter < SW_COUNTER_COUNT; counter++)
        if (sw_word_position(sw_counters[counter].name, rule->rule_counter, strlen(rule->rule_counter)) == 0)
            return counter;
    return SW_COUNTER_NONE;
}

struct sw_scale sw_counter_scale(enum sw_counter counter)
{
    return (struct sw_scale){sw_counters[counter].unit, sw_counters[counter].type == SW_TOTAL, false};
}

static const char *example_of(struct sw_scale scale)
{
    static const char *const examples[][2] = {
        [SW_UNIT_COUNT] = {"a level, such as 200", "a number each second, such as 5k/s"},
        [SW_UNIT_BYTES] = {"a size, such as 64MiB", "a size each second, such as 10MiB/s"},
        [SW_UNIT_NS] = {"a time, such as 250ms", "a share of the time, such as 50% or 250ms/s"},
    };
    return examples[scale.unit][scale.per_second];
}

bool sw_named_rule_threshold(const struct sw_named_rule *rule, struct sw_scale *scale, double *threshold,
                             struct sw_phrase *fault)
{
    const char *text = *rule->rule_above ? rule->rule_above : rule->rule_below;
    const char *cause = sw_threshold_read(text, scale, threshold);
    if (!cause)
        return true;
    const char *const parts[] = {"\"",  text,     "\" does not suit ", rule->rule_counter, ", because ",
                                 cause, "; use ", example_of(*scale)};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        sw_phrase_add(fault, parts[i]);
    return false;
}

static int refuse(int slot, int key, const char *sentence, struct sw_phrase *fault)
{
    sw_phrase_add(fault, sentence);
    return sw_rule_setting(slot, key);
}

int sw_named_rule_check(const struct sw_settings *settings, int slot, struct sw_phrase *fault)
{
    const struct sw_named_rule *rule = &settings->rules[slot];
    if (!rule->common.enabled &&
        settings->given[sw_rule_setting(slot, SW_RULE_OWN_KEY_COUNT + SW_KIND_SETTING_enabled)])
        return SW_NO_SETTING;
    if (*rule->rule_name && sw_named_rule_name(settings, slot) != rule->rule_name)
        return refuse(slot, SW_RULE_KEY_name, "its name may differ only in letter case, '-' and '.'", fault);
    if (!*rule->rule_counter)
        return refuse(slot, SW_RULE_KEY_counter,
                      "it has no counter; `selfwatch status` lists those of a process", fault);
    if (!*rule->rule_above && !*rule->rule_below)
        return refuse(slot, SW_RULE_KEY_above, "it has neither above nor below; give one", fault);
    if (*rule->rule_above && *rule->rule_below)
        return refuse(slot, SW_RULE_KEY_below, "it has both above and below; keep one, or make two rules",
                      fault);
    unsigned counter = sw_named_rule_counter(rule);
    if (counter == SW_COUNTER_NONE)
        return SW_NO_SETTING;
    struct sw_scale scale = sw_counter_scale(counter);
    double threshold;
    if (sw_named_rule_threshold(rule, &scale, &threshold, fault))
        return SW_NO_SETTING;
    return sw_rule_setting(slot, *rule->rule_above ? SW_RULE_KEY_above : SW_RULE_KEY_below);
}
