#include "agent/watch/io/census.h"

#include <string.h>

#include "agent/core/base/text.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/record/writer.h"

#define EXACT_LABELS 6    /* labels for each stack; further ones share a row */
#define ROWS_LABELLED 512 /* past so many rows, a stack has one row */
#define MAX_ROWS 2048     /* past so many rows, stacks are not told apart */

/* Shortens the label to the prefix that the two share, and a '*'. */
static void widen(char *label, const char *other)
{
    size_t same = 0;
    while (same < SW_PILE_LABEL_SIZE - 2 && label[same] && label[same] == other[same])
        same++;
    memset(label + same, 0, SW_PILE_LABEL_SIZE - same);
    label[same] = '*';
}

static struct sw_pile_row *row_for(struct sw_census *census, struct sw_pile_row wanted)
{
    struct sw_pile_row *rows = SW_VECTOR_ITEMS(&census->rows, struct sw_pile_row), *last = NULL;
    size_t count = SW_VECTOR_COUNT(&census->rows, struct sw_pile_row), labels = 0;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].stack != wanted.stack || rows[i].flags != wanted.flags || rows[i].start != wanted.start)
            continue;
        if (!strcmp(rows[i].label, wanted.label))
            return &rows[i];
        last = &rows[i];
        labels++;
    }
    if (last && (labels > EXACT_LABELS || count >= ROWS_LABELLED)) {
        widen(last->label, wanted.label);
        return last;
    }
    bool fits = count < MAX_ROWS || (!wanted.stack && !wanted.start);
    struct sw_pile_row *row = fits ? SW_VECTOR_ADD(&census->rows, struct sw_pile_row) : NULL;
    if (row)
        *row = wanted;
    return row;
}

void sw_census_add(struct sw_census *census, const struct sw_census_item *item)
{
    struct sw_pile_row wanted = {.stack = sw_stack_settled(item->stack),
                                 .flags = item->flags,
                                 .start = item->start ? sw_module_frame(item->start) : 0};
    sw_put_text(wanted.label, sizeof wanted.label, "%s", item->label);
    struct sw_pile_row *row = row_for(census, wanted);
    wanted.stack = 0;
    wanted.start = 0;
    if (!row && !(row = row_for(census, wanted)))
        return;
    if (census->first_round) {
        row->earlier++;
        return;
    }
    row->count++;
    row->recent += !item->made_ns || item->made_ns >= census->recent_ns;
    uint64_t now = sw_now();
    if (item->made_ns && item->made_ns < now)
        row->oldest_age_ns = SW_MAX(row->oldest_age_ns, now - item->made_ns);
}

void sw_census_write(struct sw_census *census, uint32_t incident, const struct sw_pile_head *head)
{
    struct sw_pile_row *rows = SW_VECTOR_ITEMS(&census->rows, struct sw_pile_row);
    size_t count = SW_VECTOR_COUNT(&census->rows, struct sw_pile_row);
    for (size_t i = 0; i < count; i++) {
        rows[i].stack = sw_write_interned_stack(rows[i].stack);
        if (rows[i].start)
            sw_write_module(rows[i].start);
    }
    sw_write_record(SW_RECORD_PILE, incident, head, rows, count);
}
