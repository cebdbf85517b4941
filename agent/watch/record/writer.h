/* Turns what the watcher knows into records. They wait in memory until a flush, or until there is a file.
 * Context: watcher. */
#pragma once
#include "agent/abi/events.h"
#include "agent/abi/records.h"
#include "agent/core/base/base.h"

/* Begins a recording for this process. */
void sw_writer_begin(void);

/* `head` and `rows` have the sizes in the table of records. False if the record is lost. */
bool sw_write_record(enum sw_record_kind kind, uint32_t incident, const void *head, const void *rows,
                     size_t row_count);
bool sw_write_record_at(uint64_t time_ns, enum sw_record_kind kind, uint32_t incident, const void *head,
                        const void *rows, size_t row_count);

/* Return the id that records use for this stack, which is good until the next flush; 0 for none. */
uint32_t sw_write_stack(const uint64_t *frames, uint32_t count, uint32_t flags);
uint32_t sw_write_interned_stack(uint32_t id_or_ticket);

/* Writes the MODULE record of this frame's module, unless the recording has it. */
void sw_write_module(uint64_t frame);

/* Returns the address of a lock or other object as records hold it, and writes its module. */
uint64_t sw_write_object(uintptr_t address);

/* `sample->stack` is from sw_write_stack or sw_write_interned_stack. */
void sw_write_sample(enum sw_event event, const struct sw_sample_row *sample);

/* Whether so much waits that it should be flushed before the interval is over. */
bool sw_writer_full(void);

/* Writes the notes that are new. */
void sw_writer_write_notes(void);

/* Also writes the notes. What the disk refuses is counted, and dropped unless it is always kept. */
void sw_writer_flush(void);

uint64_t sw_writer_lost_records(void);
