/* Writes the events of Chrome's trace format as they come, and keeps ids and slices from colliding.
 * Context: tool. Times are those of the current recording. Functions take over `name` and `args`. */
#pragma once
#include "analyzers/profile/filter.h"

/* A track is a thread's id, 0 for the threads that were not told apart, or one of the following. */
#define SW_TRACK_INCIDENTS (1ULL << 32)
#define SW_TRACK_PAUSES (2ULL << 32)

struct sw_slice {
    uint64_t track, from_ns, to_ns;
    const char *category;
    char *name;
    json_t *args;
    /* For slices that come by the million: if set, this makes `name` and `args` as the slice is written. Such
     * a slice has exact times, and the first claim to its thread's own track. */
    void (*describe)(struct sw_slice *slice);
    const void *subject;
};

/* Set `out` and `origin_ns` and zero the rest to begin. */
struct sw_tracks {
    FILE *out;
    uint64_t origin_ns; /* the wall clock at time 0 */
    uint64_t events;
    struct sw_map used_ids;
    uint32_t spare_ids; /* how many have been given out */

    const struct sw_recording *recording;
    const struct sw_filter *filter;
    uint32_t pid;
    struct sw_map ids_by_track;
    SW_ARRAY(struct sw_slice) slices;
};

void sw_tracks_open(struct sw_tracks *tracks);
void sw_tracks_close(struct sw_tracks *tracks);

/* The filter's times and threads apply to all that follows. */
void sw_tracks_begin_process(struct sw_tracks *tracks, const struct sw_recording *recording,
                             const struct sw_filter *filter);
/* Writes the slices. One that overlaps another on its track moves to a further track of the same name. */
void sw_tracks_end_process(struct sw_tracks *tracks);

void sw_tracks_slice(struct sw_tracks *tracks, struct sw_slice slice);
/* At `to_ns`. */
void sw_tracks_instant(struct sw_tracks *tracks, struct sw_slice moment);
/* The value holds from then on. It is not filtered, and `name` stays the caller's. */
void sw_tracks_counter(struct sw_tracks *tracks, const char *name, uint64_t time_ns, double value);
/* The same without rounding, for a value of unknown scale. */
void sw_tracks_exact_counter(struct sw_tracks *tracks, const char *name, uint64_t time_ns, double value);
