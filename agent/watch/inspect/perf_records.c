#include "agent/watch/inspect/perf_records.h"

#include <string.h>

static const char *data_of(const struct perf_event_mmap_page *page)
{
    return (const char *)page + page->data_offset;
}

void sw_perf_read(const struct perf_event_mmap_page *page, uint64_t position, void *to, size_t size)
{
    size_t offset = position % page->data_size, first = SW_MIN(size, page->data_size - offset);
    memcpy(mempcpy(to, data_of(page) + offset, first), data_of(page), size - first);
}

bool sw_perf_unwind(const struct perf_event_mmap_page *page, uint64_t position, uint32_t unloads,
                    struct sw_backtrace *trace)
{
    static char unwrapped[64 * SW_KIB];
    struct sw_perf_user_state state;
    sw_perf_read(page, position, &state, sizeof state);
    if (state.abi != PERF_SAMPLE_REGS_ABI_64 || state.copy_room > sizeof unwrapped)
        return false;
    struct sw_registers registers;
    sw_registers_of_perf(&registers, state.registers);

    uint64_t filled = 0;
    position += sizeof state;
    if (state.copy_room)
        sw_perf_read(page, position + state.copy_room, &filled, sizeof filled);
    struct sw_stack_window copy = {registers.value[SW_REG_SP], SW_MIN(filled, state.copy_room),
                                   data_of(page) + position % page->data_size};
    if (position % page->data_size + copy.size > page->data_size) {
        sw_perf_read(page, position, unwrapped, copy.size);
        copy.bytes = unwrapped;
    }
    trace->count = 0;
    sw_unwind(trace, &registers, &copy, unloads);
    return true;
}

void sw_perf_consume(struct perf_event_mmap_page *page, void (*sample)(void *context, uint64_t position),
                     void (*lost)(void *context, uint64_t count), void *context)
{
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = page->data_tail; tail < head;) {
        struct {
            struct perf_event_header header;
            uint64_t id, lost; /* in PERF_RECORD_LOST */
        } record;
        sw_perf_read(page, tail, &record, sizeof record);
        if (record.header.type == PERF_RECORD_SAMPLE)
            sample(context, tail);
        else if (record.header.type == PERF_RECORD_LOST)
            lost(context, record.lost);
        tail += SW_MAX(record.header.size, sizeof record.header);
        __atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
    }
}
