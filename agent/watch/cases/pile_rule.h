/* The rule of the kinds that are a count which keeps growing. When the count has risen it takes a census,
 * waits, and reports with a second one if the growth went on. Near the limit it reports at once. A pile of
 * connections in use is a notice, which is reviewed for as long as the pile is there.
 * Context: watcher. */
#pragma once
#include "agent/watch/cases/cases.h"
#include "agent/watch/io/census.h"
#include "analyzers/detect/pile.h"

/* The count now, and the terms that it is judged by. */
struct sw_pile_facts {
    struct sw_pile_terms terms;
    enum sw_counter counter;
    struct sw_trend_point now;
    uint64_t limit; /* 0 for none */
    void (*count)(struct sw_census *census);
    struct sw_pile_use (*survey)(uint64_t made_ns, uint64_t used_ns); /* as sw_connections_survey */
};

/* The case's state. */
struct sw_pile_case {
    struct sw_pile pile;
    struct sw_rise suspected;
    struct sw_census census;
    uint64_t next_search_ns; /* for a new cause */
    uint64_t first_round_ns;
    struct sw_pile_use use; /* at the latest survey */
    uint64_t surveyed_ns, next_survey_ns;
    bool excused; /* the latest incident is a notice */
};

void sw_pile_rule_judge(struct sw_case *self, const struct sw_pile_facts *facts);
void sw_pile_rule_finish(struct sw_case *self, const struct sw_pile_facts *facts);

/* Defines sw_rule_NAME, given the function that turns a reading into facts. */
#define SW_PILE_RULE(name, facts_of)                                                                       \
    static void judge(struct sw_case *self, const struct sw_reading *before, const struct sw_reading *now) \
    {                                                                                                      \
        (void)before;                                                                                      \
        struct sw_pile_facts facts = facts_of(now);                                                        \
        sw_pile_rule_judge(self, &facts);                                                                  \
    }                                                                                                      \
    static void finish(struct sw_case *self, const struct sw_reading *last)                                \
    {                                                                                                      \
        struct sw_pile_facts facts = facts_of(last);                                                       \
        sw_pile_rule_finish(self, &facts);                                                                 \
    }                                                                                                      \
    const struct sw_rule sw_rule_##name = {                                                                \
        .state_size = sizeof(struct sw_pile_case), .unit = SW_UNIT_COUNT, .judge = judge, .finish = finish}
