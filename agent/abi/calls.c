#include "agent/abi/calls.h"

#include <stdbool.h>

#include "agent/abi/records.h"

#define FUNCTION_NAME(id, name) [SW_FUNCTION_##id] = #name,

const char *sw_call_name(const struct sw_call_row *row)
{
    static const char *const functions[SW_FUNCTION_COUNT] = {SW_CALL_FUNCTIONS(FUNCTION_NAME)};
    static const char *const kinds[] = {
        [SW_WAIT_MUTEX] = "mutex",
        [SW_WAIT_READ_LOCK] = "read_lock",
        [SW_WAIT_WRITE_LOCK] = "write_lock",
        [SW_WAIT_SPIN_LOCK] = "spin_lock",
        [SW_WAIT_ONCE] = "once",
        [SW_WAIT_TIMED_LOCK] = "timed_lock",
        [SW_WAIT_READ] = "read",
        [SW_WAIT_WRITE] = "write",
        [SW_WAIT_OPEN] = "open",
        [SW_WAIT_CLOSE] = "close",
        [SW_WAIT_SYNC] = "sync",
        [SW_WAIT_CONNECT] = "connect",
        [SW_WAIT_ACCEPT] = "accept",
    };
    if (row->function && row->function < SW_FUNCTION_COUNT)
        return functions[row->function];
    bool known = row->wait_kind < sizeof kinds / sizeof *kinds && kinds[row->wait_kind];
    return known ? kinds[row->wait_kind] : "unknown";
}
