#include "agent/watch/io/wait_targets.h"

#include <string.h>

#include "agent/core/base/text.h"
#include "agent/core/calls/io_targets.h"
#include "agent/watch/io/slow_calls.h"
#include "agent/watch/io/targets.h"
#include "agent/watch/record/writer.h"

static bool describe(struct sw_targets *targets, struct sw_wait_target_row *row)
{
    if (!sw_target_describe(targets, row->fd, row->target, sizeof row->target))
        return false;
    /* The kernel's table has no path for the end that connected. */
    uint32_t known = sw_io_target_known(row->fd);
    if (known != SW_OTHER_TARGETS && !strcmp(row->target, "Unix socket"))
        sw_put_text(row->target, sizeof row->target, "Unix %s", sw_io_target_at(known)->name);
    return true;
}

void sw_wait_targets_write(uint32_t incident, const struct sw_thread_state_row *threads, size_t count)
{
    struct sw_targets targets;
    struct sw_vector rows = {0};
    if (!sw_targets_open(&targets))
        return;
    for (size_t i = 0; i < count; i++) {
        struct sw_wait_target_row row = {.tid = threads[i].tid}, *place;
        row.wait_kind = sw_blocked_transfer((int)row.tid, &row.fd);
        if (row.wait_kind && describe(&targets, &row) &&
            (place = SW_VECTOR_ADD(&rows, struct sw_wait_target_row)))
            *place = row;
    }
    sw_targets_close(&targets);
    if (rows.size)
        sw_write_record(SW_RECORD_WAIT_TARGETS, incident, NULL, rows.bytes,
                        SW_VECTOR_COUNT(&rows, struct sw_wait_target_row));
    sw_vector_free(&rows);
}
