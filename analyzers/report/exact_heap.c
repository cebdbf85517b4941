/* What is known exactly of a process's heap when every block was recorded. */
#include "analyzers/report/state.h"

const struct sw_evidence *sw_exact_exit(const struct sw_recording *recording)
{
    const struct sw_heap_head *head = recording->heap.head;
    bool exact = head && head->flags & SW_HEAP_AT_EXIT && !head->sample_bytes;
    return exact && recording->ending == SW_ENDING_EXIT ? &recording->heap : NULL;
}

struct sw_exact_heap sw_exact_heap_of(const struct sw_recording *recording)
{
    const struct sw_sites_head *peak = recording->peak.head;
    if (!peak)
        return (struct sw_exact_heap){0};
    struct sw_exact_heap heap = {.has_peak = true,
                                 .has_exit = sw_exact_exit(recording) != NULL,
                                 .peak_bytes = (double)peak->peak_bytes};
    const struct sw_heap_row *rows = recording->heap.rows;
    for (size_t i = 0; heap.has_exit && i < recording->heap.row_count; i++)
        if (rows[i].source == SW_FROM_MALLOC) {
            heap.bytes_at_exit += (double)rows[i].bytes;
            heap.blocks_at_exit += (double)rows[i].blocks;
        }
    return heap;
}
