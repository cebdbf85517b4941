/* Two heap snapshots or two profiles, compared. Context: tool. */
#pragma once
#include "analyzers/base/error.h"
#include "analyzers/profile/profile.h"

/* One side of a comparison. Set `tracer` and zero the rest to begin. */
struct sw_side {
    struct sw_profile profile; /* its unit is SW_UNIT_COUNT if it is not known */
    struct sw_tracer *tracer;  /* gets the traces of a text or a snapshot; shared, to hold each once */
    bool is_heap;
    bool is_recorded; /* a profile gathered from recordings, so its unit is known */
    double sample_bytes;
    struct sw_interner builds; /* "ID MODULE" */
};

/* Reads a heap snapshot or folded stacks: whole, or not at all. Free the side even if it fails. */
bool sw_side_read_text(struct sw_side *side, const char *text, size_t size, struct sw_error *error);
/* Takes the recording's latest snapshot, which it must have. The side then does not need the recording. */
void sw_side_read_snapshot(struct sw_side *side, const struct sw_recording *recording);
void sw_side_add_builds(struct sw_side *side, const struct sw_recording *recording);
void sw_side_free(struct sw_side *side);

/* Both sides must be heaps, or neither. */
void sw_write_comparison(FILE *out, const struct sw_side *old, const struct sw_side *new);
/* The same as a differential flame graph. Returns false, with errno set, if the write failed. */
bool sw_draw_comparison(FILE *out, const struct sw_side *old, const struct sw_side *new, const char *old_name,
                        const char *new_name);
