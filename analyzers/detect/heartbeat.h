/* How long a heartbeat has been silent, less the time for which the whole process was stopped.
 * Context: watcher. */
#pragma once
#include <stdint.h>

/* One look at a heartbeat. */
struct sw_beat_look {
    uint64_t time_ns;
    uint64_t beat_ns;    /* of its latest beat; 0 if none is expected */
    uint64_t stopped_ns; /* the total of the stops that have been measured */
};

/* Zeroed, it has seen nothing. */
struct sw_silence {
    struct sw_beat_look last;
    uint64_t ns;
};

/* Returns the silence so far, at least. This look was due `gap_ns` after the last at the latest; one that
 * comes later was held up, as the beating thread may have been. */
uint64_t sw_silence_look(struct sw_silence *silence, struct sw_beat_look look, uint64_t gap_ns);
