/* What is in one record. */
#include <string.h>

#include "analyzers/read/reader.h"

bool sw_record_is_plausible(const struct sw_record_header *header)
{
    uint64_t used = sizeof *header + header->head_size + (uint64_t)header->rows * header->row_size;
    return header->mark == SW_RECORD_MARK && header->size <= SW_RECORD_MAX_SIZE && header->size % 8 == 0 &&
           used <= header->size && (header->row_size || !header->rows);
}

void sw_copy_extended(void *to, size_t size, const void *from, size_t stored_size)
{
    size_t common = stored_size < size ? stored_size : size;
    memcpy(to, from, common);
    memset((char *)to + common, 0, size - common);
}

void sw_record_row(const struct sw_record *record, size_t index, void *row)
{
    sw_copy_extended(row, sw_records[record->kind].row_size,
                     record->stored_rows + index * record->stored_row_size, record->stored_row_size);
}

size_t sw_record_counters(const struct sw_record *record, uint64_t values[SW_COUNTER_COUNT])
{
    size_t size = record->row_count * record->stored_row_size;
    size_t at = 0;
    size_t held = 0;
    for (size_t i = 0; i < SW_COUNTER_COUNT; i++) {
        size_t length = sw_varint_get(record->stored_rows + at, size - at, &values[i]);
        if (!length)
            values[i] = 0;
        at += length;
        held += length > 0;
    }
    return held;
}
