/* The heartbeats that the program declares. Lock-free and bounded. */
#pragma once
#include "agent/core/state/thread.h"

#define SW_MAX_HEARTBEATS 1024U
#define SW_MIN_DEADLINE (10 * SW_MILLISECOND)

struct sw_heartbeat {
    _Atomic uint64_t id; /* 0 unless it is in use; a slot's next user gets another */
    atomic_bool taken;
    uint64_t uses;
    uint64_t deadline_ns;
    char name[SW_HEARTBEAT_NAME_SIZE];
    _Atomic uint64_t beat_ns; /* 0 while it is stopped */
    _Atomic uint32_t birth;   /* of the thread that beat last */
} __attribute__((aligned(64)));

/* Context: hook. Returns an id, or 0 if there is no room. A deadline of 0 is stall.after. */
uint64_t sw_heartbeat_create(const char *name, uint64_t deadline_ns);

/* Context: hook. Beat, stop and destroy ignore an id that is not in use. */
void sw_heartbeat_beat(uint64_t id);
void sw_heartbeat_stop(uint64_t id);
void sw_heartbeat_destroy(uint64_t id);

/* Context: signal. The slots that have ever been used. */
struct sw_heartbeat *sw_heartbeats(uint32_t *count);
