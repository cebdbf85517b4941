/* The kinds of the agent's notes. Context: tool. */
#pragma once
#include <stdint.h>

/* Both spellings are public. */
struct sw_note_names {
    const char *in_summary; /* summary.json */
    const char *in_events;  /* `selfwatch events` and the reader library */
};

/* `kind` is an enum sw_note_kind, as stored: it may be one that this build does not know. */
struct sw_note_names sw_note_names(uint32_t kind);
