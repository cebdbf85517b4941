#include <sys/resource.h>

#include "agent/core/base/text.h"
#include "agent/core/calls/descriptors.h"
#include "agent/watch/cases/pile_rule.h"
#include "agent/watch/io/connections.h"
#include "agent/watch/io/targets.h"
#include "agent/watch/process/proc.h"

struct listing {
    struct sw_census *census;
    struct sw_targets targets;
};

static bool count_descriptor(int directory, const char *name, void *context)
{
    struct listing *listing = context;
    const char *digits = name;
    int fd = (int)sw_take_number(&digits, 10);
    char label[SW_PILE_LABEL_SIZE];
    struct sw_census_item item = {.label = label,
                                  .flags = fd < SW_FIRST_TRACED_DESCRIPTOR ? SW_PILE_UNTRACED : 0};
    struct sw_opener *opener = sw_opener_of((unsigned)fd);
    uint32_t stack = opener ? opener->stack : 0;
    if (!sw_target_describe(&listing->targets, fd, label, sizeof label))
        return true;
    if (stack && SW_PEEK(opener->file) == sw_file_identity(directory, name) && opener->stack == stack) {
        item.stack = stack;
        item.made_ns = SW_PEEK(opener->opened_ns);
    }
    sw_census_add(listing->census, &item);
    return true;
}

void sw_census_count_descriptors(struct sw_census *census)
{
    struct listing listing = {.census = census};
    if (!sw_targets_open(&listing.targets))
        return;
    sw_list_directory(listing.targets.directory, count_descriptor, &listing);
    sw_targets_close(&listing.targets);
}

static struct sw_pile_facts facts_of(const struct sw_reading *reading)
{
    const struct sw_settings *settings = &sw_agent.settings;
    uint64_t count = reading->value[SW_COUNTER_DESCRIPTORS];
    struct rlimit limit = {0, 0};
    if (count > SW_FIRST_TRACED_DESCRIPTOR)
        SW_SYSCALL(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    /* A program that lowers its limit below what it has means to open no more. */
    uint64_t max_count = limit.rlim_cur >= count ? limit.rlim_cur : 0;
    return (struct sw_pile_facts){
        .terms = {(double)settings->fd_growth, settings->fd_for, settings->fd_limit * (double)max_count},
        .counter = SW_COUNTER_DESCRIPTORS,
        .now = {reading->time_ns, (double)count},
        .limit = max_count,
        .count = sw_census_count_descriptors,
        .survey = sw_connections_survey,
    };
}

SW_PILE_RULE(fd, facts_of);
