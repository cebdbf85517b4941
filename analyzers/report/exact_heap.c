/* What is known exactly of a process's heap when every block was recorded. */
#include "analyzers/report/state.h"

const struct sw_evidence *sw_exact_exit(const struct sw_recording *recording)
{
    const struct sw_heap_head *head = recording->heap.head;
    bool exact = head && head->flags & SW_HEAP_AT_EXIT && !head->sample_bytes;
    return exact && recording->ending == SW_ENDING_EXIT ? &recording->heap : NULL;
}

static void add_what_was_left(json_t *heap, const struct sw_evidence *snapshot)
{
    const struct sw_heap_row *rows = snapshot->rows;
    double bytes = 0;
    double blocks = 0;
    for (size_t i = 0; i < snapshot->row_count; i++)
        if (rows[i].source == SW_FROM_MALLOC) {
            bytes += (double)rows[i].bytes;
            blocks += (double)rows[i].blocks;
        }
    sw_json_set_number(heap, "bytes_at_exit", bytes);
    sw_json_set_number(heap, "blocks_at_exit", blocks);
}

json_t *sw_exact_heap_json(const struct sw_recording *recording)
{
    const struct sw_sites_head *peak = recording->peak.head;
    if (!peak)
        return NULL;
    json_t *heap = json_object();
    sw_json_set_number(heap, "peak_bytes", (double)peak->peak_bytes);
    if (sw_exact_exit(recording))
        add_what_was_left(heap, &recording->heap);
    return heap;
}
