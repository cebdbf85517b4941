#include "agent/watch/cpu/pause_log.h"

#include <string.h>

#include "agent/core/stacks/stacks.h"
#include "agent/core/state/agent.h"
#include "agent/core/threads/pauses.h"
#include "agent/watch/cpu/memory_stalls.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/starvation.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/record/writer.h"
#include "analyzers/detect/pauses.h"

#define UNWRITTEN 192
#define KEPT_LONGEST 64

static struct {
    uint64_t looked_ns, lost_ns;
    size_t unwritten_count, longest_count;
    struct sw_pause_ledger ledger;
    struct sw_pause_row unwritten[UNWRITTEN], longest[KEPT_LONGEST];
} pauses;

static void reset(void)
{
    if (pauses.looked_ns) {
        memset(&pauses, 0, sizeof pauses);
        sw_starvation_forget();
        sw_memory_stalls_forget();
    }
    sw_pauses_forget();
}

static void keep_if_long(struct sw_pause_row *rows, size_t *count, size_t room,
                         const struct sw_pause_row *row)
{
    if (*count < room) {
        rows[(*count)++] = *row;
        return;
    }
    struct sw_pause_row *shortest = rows;
    for (size_t i = 1; i < room; i++)
        if (sw_pause_mean_ns(&rows[i]) < sw_pause_mean_ns(shortest))
            shortest = &rows[i];
    if (sw_pause_mean_ns(row) > sw_pause_mean_ns(shortest))
        *shortest = *row;
}

void sw_pause_log_add(struct sw_pause_row row)
{
    if (!pauses.looked_ns)
        pauses.looked_ns = sw_process_began_ns();
    uint64_t earlier_ns = pauses.ledger.total_ns;
    sw_pause_ledger_add(&pauses.ledger, &row);
    if (sw_pause_is_loss(&row, sw_agent.settings.pause_threshold))
        pauses.lost_ns += pauses.ledger.total_ns - earlier_ns;
    sw_pauses_raise_total(pauses.ledger.total_ns);
    /* Every thread that wakes waits a moment for its CPU. */
    if (row.cause == SW_PAUSE_CPU_WAIT && row.length_ns < SW_NOTABLE_PAUSE)
        return;
    if (row.stack & SW_STACK_TICKET)
        sw_messages_collect();
    row.stack = sw_stack_settled(row.stack);
    keep_if_long(pauses.unwritten, &pauses.unwritten_count, UNWRITTEN, &row);
    keep_if_long(pauses.longest, &pauses.longest_count, KEPT_LONGEST, &row);
}

static void write_rows(uint32_t incident, struct sw_pause_row *rows, size_t *count)
{
    for (size_t i = 0; i < *count; i++)
        rows[i].stack = sw_write_interned_stack(rows[i].stack);
    sw_write_record(SW_RECORD_PAUSES, incident, &pauses.ledger.by_cause, rows, *count);
    *count = 0;
}

static void look(const struct sw_watcher_tick *tick)
{
    sw_pauses_drain(pauses.looked_ns ? pauses.looked_ns : sw_process_began_ns(), sw_pause_log_add);
    sw_memory_stalls_look(tick->last);
    if (tick->last || !sw_memory_stall_is_severe())
        sw_starvation_look(tick->now, tick->last);
    pauses.looked_ns = tick->now;
    if (pauses.unwritten_count || (tick->last && pauses.ledger.added))
        write_rows(0, pauses.unwritten, &pauses.unwritten_count);
}

uint64_t sw_pause_log_total_ns(void)
{
    return pauses.ledger.total_ns;
}

uint64_t sw_pause_log_stopped_ns(void)
{
    return pauses.ledger.by_cause.causes[SW_PAUSE_STOP].ns;
}

uint64_t sw_pause_log_lost_ns(void)
{
    return pauses.lost_ns;
}

const struct sw_pause_row *sw_pause_log_longest(void)
{
    const struct sw_pause_row *longest = NULL;
    for (size_t i = 0; i < pauses.longest_count; i++)
        if (!longest || sw_pause_mean_ns(&pauses.longest[i]) > sw_pause_mean_ns(longest))
            longest = &pauses.longest[i];
    return longest;
}

void sw_pause_log_write_longest(uint32_t incident)
{
    write_rows(incident, pauses.longest, &pauses.longest_count);
}

void sw_pause_log_clear_longest(void)
{
    pauses.longest_count = 0;
}

const struct sw_feature sw_feature_pause_log = {.reset = reset, .look = look, .last_look = look};
