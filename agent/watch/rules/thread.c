#include "agent/core/threads/joinable.h"
#include "agent/watch/cases/pile_rule.h"
#include "agent/watch/cpu/threads.h"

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

static struct sw_pile_facts facts_of(const struct sw_reading *reading)
{
    uint64_t running = reading->value[SW_COUNTER_THREADS],
             ended = reading->value[SW_COUNTER_UNJOINED_THREADS];
    return (struct sw_pile_facts){
        .terms = {(double)sw_agent.settings.thread_growth, sw_agent.settings.thread_for, 0},
        .counter = ended > running ? SW_COUNTER_UNJOINED_THREADS : SW_COUNTER_THREADS,
        .now = {reading->time_ns, (double)(running + ended)},
        .count = sw_census_count_threads,
    };
}

SW_PILE_RULE(thread, facts_of);
