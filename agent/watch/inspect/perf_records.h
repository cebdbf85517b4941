/* Reads the ring of a perf event whose samples end with the user registers and a copy of the stack.
 * Positions count bytes since the ring began, as data_head does. Context: watcher or tool. */
#pragma once
#include <linux/perf_event.h>

#include "agent/arch/perf_registers.h"
#include "agent/watch/inspect/unwinder.h"

/* How a sample's last part begins. The copy follows, and then the number of its bytes that are filled. */
struct sw_perf_user_state {
    uint64_t abi;
    uint64_t registers[SW_PERF_REGISTER_COUNT];
    uint64_t copy_room;
};

void sw_perf_read(const struct perf_event_mmap_page *page, uint64_t position, void *to, size_t size);

/* Unwinds the user state at `position`. `unloads` is as for sw_unwind. False if the sample has none. */
bool sw_perf_unwind(const struct perf_event_mmap_page *page, uint64_t position, uint32_t unloads,
                    struct sw_backtrace *trace);

/* Hands each record that has come to one of the two functions, and gives its room back to the kernel. A
 * sample's position is that of its header. */
void sw_perf_consume(struct perf_event_mmap_page *page, void (*sample)(void *context, uint64_t position),
                     void (*lost)(void *context, uint64_t count), void *context);
