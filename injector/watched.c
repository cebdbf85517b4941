#include "injector/watched.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "injector/say.h"

pid_t sw_parse_pid(const char *text)
{
    char *end;
    long pid = strtol(text, &end, 10);
    if (pid > 0 && pid <= INT_MAX && !*end)
        return (pid_t)pid;
    sw_say("\"%s\" is not a process id", text);
    return 0;
}

int sw_refuse_unwatched(pid_t pid)
{
    return sw_refuse(
        "process %d is not being watched, or not by this user; `selfwatch status` lists those that are", pid);
}

bool sw_has_mapped(pid_t pid, const char *ending)
{
    char *path = sw_format("/proc/%d/maps", pid), *line = NULL;
    FILE *maps = fopen(path, "re");
    size_t size = 0;
    bool found = false;
    while (maps && !found && getline(&line, &size, maps) > 0)
        found = strstr(line, ending) != NULL;
    if (maps)
        fclose(maps);
    free(line);
    free(path);
    return found;
}

bool sw_is_launcher(pid_t pid)
{
    return sw_has_mapped(pid, "/selfwatch\n");
}

bool sw_may_get_ring(pid_t pid)
{
    return sw_is_launcher(pid) || sw_has_mapped(pid, "/libselfwatch.so");
}

const char *sw_ring_trouble(int error)
{
    if (error == EPROTONOSUPPORT)
        return "was written by a newer selfwatch";
    return error == EAGAIN ? "is in the middle of an update; its process may be stopped" : "is damaged";
}

double sw_watched_ns(const struct sw_ring_view *view)
{
    return MAX((double)view->latest.time_ns - (double)view->header.started_ns, 0);
}

int sw_rule_name_width(const struct sw_ring_view *view)
{
    int width = 0;
    for (uint32_t i = 0; i < view->header.rule_count; i++)
        width = MAX(width, (int)strlen(sw_ring_rule_name(view, &view->header.rules[i])));
    return width;
}

const char *sw_rule_state_name(const struct sw_ring_rule *rule)
{
    static const char *const names[] = {
        [SW_RULE_OFF] = "off",         [SW_RULE_CALM] = "calm",
        [SW_RULE_RISING] = "rising",   [SW_RULE_CAPTURING] = "capturing",
        [SW_RULE_ONGOING] = "ongoing", [SW_RULE_COOLDOWN] = "cooldown",
    };
    return names[rule->state];
}

struct sw_words sw_rule_amount(const struct sw_ring_rule *rule, double amount)
{
    return sw_format_measure(amount, rule->unit, rule->per_second);
}
