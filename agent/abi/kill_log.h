/* The latest deadly signals that the processes of a run sent, so that a death which one of them asked for is
 * not taken for a crash. The log follows the tally in its file, if the launcher found room, and so needs no
 * recording of the sender. Context: signal. */
#pragma once
#include <stdbool.h>

#include "agent/abi/records.h"
#include "agent/abi/run.h"

#define SW_KILL_LOG_SLOTS 1024U

enum sw_kill_kind {
    SW_KILL_PROCESS, /* `target` is a pid */
    SW_KILL_GROUP,
    SW_KILL_REST_OF_GROUP, /* its leader was dead already */
    SW_KILL_DEATH,         /* the sender is dying of the signal, and `target` is its parent */
};

/* Pids are those of the sender's pid namespace. A namespace is known by its inode, or else is 0. */
struct sw_kill {
    uint64_t time_ns; /* 0 while the slot is being written, and if the call failed */
    uint32_t sender, target;
    uint32_t sender_namespace, target_namespace;
    uint32_t kind, signal;
};

struct sw_kill_log {
    uint64_t began_ns;
    _Atomic uint64_t count;
    struct sw_kill slots[SW_KILL_LOG_SLOTS];
};

struct sw_tally_file {
    struct sw_tally tally;
    struct sw_kill_log kills;
};

static inline bool sw_same_namespace(uint32_t one, uint32_t other)
{
    return !one || !other || one == other;
}

/* Whether the signal was sent to this process. From outside its namespace, only the first can be told. */
static inline bool sw_kill_reaches(const struct sw_kill *kill, uint32_t pid, const struct sw_kin_head *kin)
{
    if (!sw_same_namespace(kill->sender_namespace, kin->pid_namespace))
        return kill->kind == SW_KILL_PROCESS && pid == 1 && kill->target_namespace == kin->pid_namespace;
    if (kill->kind == SW_KILL_REST_OF_GROUP)
        return kill->target == kin->group && kill->target != pid;
    return kill->kind == SW_KILL_GROUP ? kill->target == kin->group
                                       : kill->kind == SW_KILL_PROCESS && kill->target == pid;
}
