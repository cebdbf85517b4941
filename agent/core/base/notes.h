/* Things to tell the user, kept until the watcher writes them. */
#pragma once
#include "agent/abi/records.h"

/* Context: hook. A sentence that was noted before is not noted again. */
void sw_note(enum sw_note_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Context: watcher. The note at this position, or NULL if there is none yet. */
const char *sw_note_at(unsigned position, enum sw_note_kind *kind);
