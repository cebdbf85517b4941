#include "agent/core/threads/joinable.h"
#include "agent/watch/cases/pile_rule.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/io/connections.h"

static void count_ended(const struct sw_joinable *ended, void *census)
{
    sw_census_add(census, &(struct sw_census_item){ended->stack, SW_PILE_UNJOINED, ended->start,
                                                   ended->created_ns, ""});
}

void sw_census_count_threads(struct sw_census *census)
{
    sw_threads_notice();
    SW_EACH_THREAD(thread) {
        if (!sw_thread_known(thread))
            continue;
        sw_thread_refresh_name(thread);
        struct sw_census_item item = {thread->creator, 0, (uintptr_t)thread->start, thread->started_ns,
                                      thread->watch.name};
        if (sw_thread_known(thread))
            sw_census_add(census, &item);
    }
    sw_joinable_ended(count_ended, census);
}

struct unjoined {
    uint64_t made_ns;
    uint32_t count;
};

static void count_unjoined(const struct sw_joinable *ended, void *context)
{
    struct unjoined *unjoined = context;
    unjoined->count += ended->created_ns >= unjoined->made_ns;
}

/* Each new connection that is in use accounts for one new thread that still runs. */
static struct sw_pile_use survey(uint64_t made_ns, uint64_t used_ns)
{
    uint32_t connections = sw_connections_survey(made_ns, used_ns).in_use, running = 0;
    struct unjoined unjoined = {made_ns, 0};
    SW_EACH_THREAD(thread)
        running += sw_thread_known(thread) && thread->started_ns >= made_ns;
    sw_joinable_ended(count_unjoined, &unjoined);
    uint32_t serving = SW_MIN(running, connections);
    return (struct sw_pile_use){.in_use = serving, .unused = running - serving + unjoined.count};
}

static struct sw_pile_facts facts_of(const struct sw_reading *reading)
{
    uint64_t running = reading->value[SW_COUNTER_THREADS],
             ended = reading->value[SW_COUNTER_UNJOINED_THREADS];
    return (struct sw_pile_facts){
        .terms = {(double)sw_agent.settings.thread_growth, sw_agent.settings.thread_for, 0},
        .counter = ended > running ? SW_COUNTER_UNJOINED_THREADS : SW_COUNTER_THREADS,
        .now = {reading->time_ns, (double)(running + ended)},
        .count = sw_census_count_threads,
        .survey = survey,
    };
}

SW_PILE_RULE(thread, facts_of);
