#include "injector/configure/view_flags.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/settings/quantity.h"
#include "injector/configure/flags.h"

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

static bool add_to_list(char list[SW_VIEW_LIST_SIZE], const char *value, struct sw_error *error)
{
    size_t used = strlen(list);
    size_t room = SW_VIEW_LIST_SIZE - used;
    if (!value[strspn(value, ", \t\r\n")])
        return sw_fail(error, "it names nothing");
    return (size_t)snprintf(list + used, room, "%s,", value) < room || sw_fail(error, "the list is too long");
}

static bool set_time(struct sw_view *view, int row, const char *value, struct sw_error *error)
{
    if (sw_quantity_parse(&sw_durations, value, row == FROM ? &view->from_ns : &view->to_ns))
        return sw_fail(error, "give a duration, such as 500ms or 2s");
    bool has_end = row == TO || view->to_ns;
    return !has_end || view->to_ns > view->from_ns || sw_fail(error, "--to must be later than --from");
}

/* Made absolute, since the reporter leaves the working directory. */
static bool add_debug_dir(struct sw_view *view, const char *value, struct sw_error *error)
{
    struct stat status;
    if (view->debug_dir_count == SW_MAX_DEBUG_DIRS)
        return sw_fail(error, "too many folders; name one that holds them all");
    if (stat(value, &status) != 0 || !realpath(value, view->debug_dirs[view->debug_dir_count++]))
        return sw_fail(error, "%s", strerror(errno));
    return S_ISDIR(status.st_mode) || sw_fail(error, "%s", strerror(ENOTDIR));
}

static bool set(struct sw_view *view, int row, const char *value, struct sw_error *error)
{
    switch (row) {
    case BY:
        view->by_count = strcmp(value, "count") == 0;
        return view->by_count || strcmp(value, "total") == 0 || sw_fail(error, "give count or total");
    case BY_THREAD:
        view->by_thread = true;
        return true;
    case INCLUDE:
        return add_to_list(view->include, value, error);
    case EXCLUDE:
        return add_to_list(view->exclude, value, error);
    case THREAD:
        return add_to_list(view->threads, value, error);
    case DEBUG_DIR:
        return add_debug_dir(view, value, error);
    default:
        return set_time(view, row, value, error);
    }
}

bool sw_view_set(struct sw_view *view, int row, const char *value, struct sw_error *error)
{
    struct sw_error cause;
    return set(view, row, value, &cause) ||
           sw_fail(error, "%s %s: %s", sw_view_flags[row].name, value, cause.text);
}
