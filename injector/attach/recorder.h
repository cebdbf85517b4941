/* Writes the recording of the target, as an agent in it would have. Context: tool. */
#pragma once
#include "agent/abi/events.h"
#include "agent/watch/inspect/unwinder.h"

/* Takes over the descriptor of a new, empty file, and writes the PROCESS record with these further flags. */
void sw_recorder_begin(int fd, const char *program, uint32_t flags);
/* Lets a reader see all records so far. Samples stay in their batches. */
void sw_recorder_flush(void);
/* Returns 0, or -errno of a write that failed. */
int sw_recorder_end(void);

void sw_record(enum sw_record_kind kind, uint32_t incident, const void *head, const void *rows, size_t count);
void sw_record_note(enum sw_note_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
void sw_record_sample(enum sw_event event, struct sw_sample_row row);

/* Returns the stack's id, which is 0 for an empty one. */
uint32_t sw_record_stack(const struct sw_backtrace *trace);
