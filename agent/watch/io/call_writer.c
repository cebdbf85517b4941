#include "agent/watch/io/call_writer.h"

#include <string.h>

#include "agent/core/base/private_heap.h"
#include "agent/core/calls/io_targets.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/record/files.h"
#include "agent/watch/record/recording_file.h"
#include "agent/watch/record/writer.h"

#define ROWS_A_RECORD 1024U

static struct {
    struct sw_vector rows, names; /* the rows' stacks are interned ids, which outlast a flush */
    uint64_t lost_told[SW_ALLOWANCES], calls_told;
    bool has_room;
    uint32_t last_name, named[SW_MAX_IO_TARGETS]; /* as in a row's `target` */
} batch;

void sw_call_writer_begin(void)
{
    /* Most processes never touch these pages. */
    if (batch.rows.bytes || batch.lost_told[SW_ALLOW_IO] || batch.lost_told[SW_ALLOW_LOCKS])
        memset(&batch, 0, sizeof batch);
}

static uint32_t add_name(const char *name)
{
    if (batch.last_name && !strcmp(batch.names.bytes + batch.last_name - 1, name))
        return batch.last_name;
    size_t size = strlen(name) + 1;
    char *place = sw_vector_extend(&batch.names, size);
    if (!place)
        return 0;
    memcpy(place, name, size);
    return batch.last_name = (uint32_t)(place - batch.names.bytes) + 1;
}

static uint32_t name_of_target(uint32_t index)
{
    if (index == SW_OTHER_TARGETS || index >= SW_MAX_IO_TARGETS)
        return 0;
    if (!batch.named[index])
        batch.named[index] = add_name(sw_io_target_at(index)->name);
    return batch.named[index];
}

static uint32_t interned_stack(const struct sw_logged_call *call)
{
    if (call->row.stack && !sw_stack_settled(call->row.stack))
        sw_messages_collect();
    uint32_t stack = sw_stack_settled(call->row.stack);
    if (stack || !call->pc)
        return stack;
    uint64_t frame = sw_module_frame(call->pc - 1);
    return sw_stack_intern(&frame, 1, SW_STACK_CUT);
}

void sw_call_write(const struct sw_logged_call *call, const char *name, bool needed)
{
    if (!batch.rows.size)
        batch.has_room = sw_recording_has_room_for_calls();
    struct sw_call_row *row =
        batch.has_room || needed ? SW_VECTOR_ADD(&batch.rows, struct sw_call_row) : NULL;
    if (!row) {
        if (call->row.phase != SW_CALL_BLOCKED)
            sw_call_log_lose(call->row.wait_kind);
        return;
    }
    *row = call->row;
    row->stack = interned_stack(call);
    row->target = *name ? add_name(name) : name_of_target(row->target);
    if (SW_IS_LOCK_WAIT(row->wait_kind))
        row->object = sw_write_object(row->object);
    if (SW_VECTOR_COUNT(&batch.rows, struct sw_call_row) < ROWS_A_RECORD)
        return;
    sw_call_writer_close();
    /* Without a file, a burst would soon have the writer drop all that it holds. */
    if (sw_writer_full())
        sw_files_open();
}

void sw_call_writer_close(void)
{
    uint64_t lost_io = sw_call_log_lost(SW_ALLOW_IO), lost_locks = sw_call_log_lost(SW_ALLOW_LOCKS);
    struct sw_calls_head head = {.lost_io_calls = lost_io - batch.lost_told[SW_ALLOW_IO],
                                 .lost_lock_waits = lost_locks - batch.lost_told[SW_ALLOW_LOCKS],
                                 .lost_before =
                                     batch.lost_told[SW_ALLOW_IO] + batch.lost_told[SW_ALLOW_LOCKS],
                                 .calls_before = batch.calls_told};
    struct sw_call_row *rows = SW_VECTOR_ITEMS(&batch.rows, struct sw_call_row);
    size_t count = SW_VECTOR_COUNT(&batch.rows, struct sw_call_row);
    if (!count && !head.lost_io_calls && !head.lost_lock_waits)
        return;
    for (size_t i = 0; i < count; i++) {
        rows[i].stack = sw_write_interned_stack(rows[i].stack);
        batch.calls_told += rows[i].phase != SW_CALL_BLOCKED;
    }
    if (batch.names.size)
        sw_write_record(SW_RECORD_CALL_TARGETS, 0, NULL, batch.names.bytes, batch.names.size);
    sw_write_record(SW_RECORD_CALLS, 0, &head, rows, count);
    sw_recording_count_calls(2 * sizeof(struct sw_record_header) + sizeof head + batch.rows.size +
                             batch.names.size);
    batch.lost_told[SW_ALLOW_IO] = lost_io;
    batch.lost_told[SW_ALLOW_LOCKS] = lost_locks;
    batch.rows.size = batch.names.size = batch.last_name = 0;
    memset(batch.named, 0, sizeof batch.named);
}
