/* Who holds the locks that threads wait for, and what those holders are doing. Context: watcher. */
#pragma once
#include "agent/core/base/private_heap.h"
#include "agent/core/state/thread.h"

/* How many threads wait for a lock because they are idle or deadlocked. */
uint32_t sw_count_excused_waiters(uint64_t now);

/* Zeroed before a capture. */
struct sw_holder_watch {
    struct sw_vector early; /* waits that no hook is timing */
    uint64_t looked_ns;
};

/* During a capture: adds to its evidence what each holder does, for the time since the last look. The last
 * look also charges those that have not let go, and frees `watch`. */
void sw_holders_look(struct sw_holder_watch *watch, uint64_t now, bool last);

struct sw_holder_doing {
    enum sw_holder_activity activity;
    bool expects_no_reply; /* it waits for new work, whatever it has sent */
};
struct sw_holder_doing sw_holder_doing(struct sw_thread *thread);
