#include "injector/watched.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/base/proc.h"
#include "injector/say.h"

#define MAX_ANCESTORS 64

bool sw_parse_pid(const char *text, pid_t *pid, struct sw_error *error)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (number <= 0 || number > INT_MAX || *end)
        return sw_fail(error, "\"%s\" is not a process id", text);
    *pid = (pid_t)number;
    return true;
}

int sw_refuse_unwatched(pid_t pid)
{
    return sw_refuse(
        "process %d is not being watched, or not by this user; `selfwatch status` lists those that are", pid);
}

bool sw_has_mapped(pid_t pid, const char *text)
{
    SW_AUTO_FREE char *path = sw_format("/proc/%d/maps", pid);
    SW_AUTO_FREE char *line = NULL;
    FILE *maps = fopen(path, "re");
    size_t size = 0;
    bool found = false;
    while (maps && !found && getline(&line, &size, maps) > 0)
        found = strstr(line, text) != NULL;
    if (maps)
        fclose(maps);
    return found;
}

/* The kernel ends the line of a mapping with its path, and no two files have one name. */
bool sw_maps_ring(pid_t pid, const char *name, ino_t inode)
{
    SW_AUTO_FREE char *number = sw_format(" %llu ", (unsigned long long)inode);
    SW_AUTO_FREE char *path = sw_format(" " SW_SHM_DIRECTORY "/%s\n", name);
    return sw_has_mapped(pid, path) && sw_has_mapped(pid, number);
}

/* An upgrade deletes or renames the file of a running launcher, but the process keeps its name. */
static bool is_launcher(pid_t pid)
{
    SW_AUTO_FREE char *path = sw_format("/proc/%d/comm", pid);
    char name[32];
    return (sw_read_small_file(path, name, sizeof name) && strcmp(name, "selfwatch\n") == 0) ||
           sw_has_mapped(pid, "/selfwatch\n") || sw_has_mapped(pid, "/selfwatch (deleted)\n");
}

bool sw_may_get_ring(pid_t pid)
{
    return is_launcher(pid) || sw_has_mapped(pid, "/libselfwatch.so");
}

struct sw_ring_query sw_ring_query(pid_t pid, enum sw_ring_match weakest)
{
    return (struct sw_ring_query){pid, weakest, is_launcher(pid)};
}

enum sw_ring_match sw_match_ring(const struct sw_ring_query *query, uint32_t ring_pid, const char *name,
                                 ino_t inode)
{
    pid_t pid = (pid_t)ring_pid;
    if (pid == query->pid)
        return sw_maps_ring(pid, name, inode) ? SW_MATCH_MAPPED : SW_MATCH_SAME_PID;
    enum sw_ring_match match = query->is_launcher ? SW_MATCH_LAUNCHED : SW_MATCH_CHILD;
    struct sw_process_stat stat;
    for (int step = 0; match >= query->weakest && step < MAX_ANCESTORS && sw_process_stat(pid, &stat);
         step++) {
        if (stat.parent == query->pid)
            return match;
        pid = stat.parent;
        match = SW_MATCH_DESCENDANT;
    }
    return SW_MATCH_NONE;
}

const char *sw_ring_failure_text(int result)
{
    if (result == -EPROTONOSUPPORT)
        return "was written by a newer selfwatch";
    return result == -EAGAIN ? "is in the middle of an update; its process may be stopped" : "is damaged";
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
        [SW_RULE_STATE_OFF] = "off",         [SW_RULE_STATE_CALM] = "calm",
        [SW_RULE_STATE_RISING] = "rising",   [SW_RULE_STATE_CAPTURING] = "capturing",
        [SW_RULE_STATE_ONGOING] = "ongoing", [SW_RULE_STATE_COOLDOWN] = "cooldown",
    };
    return names[rule->state];
}

struct sw_words sw_rule_amount(const struct sw_ring_rule *rule, double amount)
{
    return sw_format_measure(amount, rule->unit, rule->per_second);
}
