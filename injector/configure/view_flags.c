#include "injector/configure/view_flags.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/settings/quantity.h"
#include "injector/configure/flags.h"
#include "injector/say.h"

enum { BY, BY_THREAD, INCLUDE, EXCLUDE, THREAD, FROM, TO, DEBUG_DIR };
const struct sw_flag sw_view_flags[] = {
    [BY] = {"--by", 0, "count|total", "weigh profiles by events, or by their bytes or time [total]"},
    [BY_THREAD] = {"--by-thread", 0, NULL, "make the thread the outermost frame of profiles"},
    [INCLUDE] = {"--include", 0, "PATTERNS", "profile only the stacks in which a frame matches"},
    [EXCLUDE] = {"--exclude", 0, "PATTERNS", "leave out of profiles the stacks in which a frame matches"},
    [THREAD] = {"--thread", 0, "NAME|TID,...", "profile only these threads; a name may be a glob"},
    [FROM] = {"--from", 0, "DURATION", "profile only from this long after the run began"},
    [TO] = {"--to", 0, "DURATION", "profile only until this long after the run began"},
    [DEBUG_DIR] = {"--debug-dir", 0, "DIR", "look for symbols anywhere under DIR, by build id"},
    {0},
};

/* Each of these returns NULL, or what is wrong. */

static const char *add_to_list(char list[SW_VIEW_LIST_SIZE], const char *value)
{
    size_t used = strlen(list);
    size_t room = SW_VIEW_LIST_SIZE - used;
    if (!value[strspn(value, ", \t\r\n")])
        return "it names nothing";
    return (size_t)snprintf(list + used, room, "%s,", value) < room ? NULL : "the list is too long";
}

static const char *set_time(struct sw_view *view, int row, const char *value)
{
    if (sw_quantity_parse(&sw_durations, value, row == FROM ? &view->from_ns : &view->to_ns))
        return "give a duration, such as 500ms or 2s";
    bool has_end = row == TO || view->to_ns;
    return has_end && view->to_ns <= view->from_ns ? "--to must be later than --from" : NULL;
}

/* Made absolute, since the reporter leaves the working directory. */
static const char *add_debug_dir(struct sw_view *view, const char *value)
{
    struct stat status;
    if (view->debug_dir_count == SW_MAX_DEBUG_DIRS)
        return "too many folders; name one that holds them all";
    if (stat(value, &status) != 0 || !realpath(value, view->debug_dirs[view->debug_dir_count++]))
        return strerror(errno);
    return S_ISDIR(status.st_mode) ? NULL : strerror(ENOTDIR);
}

static const char *set(struct sw_view *view, int row, const char *value)
{
    switch (row) {
    case BY:
        view->by_count = strcmp(value, "count") == 0;
        return view->by_count || strcmp(value, "total") == 0 ? NULL : "give count or total";
    case BY_THREAD:
        view->by_thread = true;
        return NULL;
    case INCLUDE:
        return add_to_list(view->include, value);
    case EXCLUDE:
        return add_to_list(view->exclude, value);
    case THREAD:
        return add_to_list(view->threads, value);
    case DEBUG_DIR:
        return add_debug_dir(view, value);
    default:
        return set_time(view, row, value);
    }
}

bool sw_view_set(struct sw_view *view, int row, const char *value)
{
    const char *fault = set(view, row, value);
    if (fault)
        sw_say("%s %s: %s", sw_view_flags[row].name, value, fault);
    return !fault;
}
