/* How the user wants a run's profiles filtered, counted and named. Context: tool.
 * It holds no pointers, so it outlasts the command line. All zeros shows everything, by total. */
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SW_VIEW_LIST_SIZE 2048
#define SW_MAX_DEBUG_DIRS 8

struct sw_view {
    bool by_count, by_thread;
    char include[SW_VIEW_LIST_SIZE], exclude[SW_VIEW_LIST_SIZE]; /* as for sw_trace_matches */
    char threads[SW_VIEW_LIST_SIZE]; /* ids and globs of names, separated by commas */
    uint64_t from_ns, to_ns;         /* since the run began; a `to_ns` of 0 is its end */
    char debug_dirs[SW_MAX_DEBUG_DIRS][PATH_MAX];
    size_t debug_dir_count;
};
