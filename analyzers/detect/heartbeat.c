#include "analyzers/detect/heartbeat.h"

static uint64_t beyond(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

uint64_t sw_silence_look(struct sw_silence *silence, struct sw_beat_look look, uint64_t gap_ns)
{
    struct sw_beat_look last = silence->last;
    uint64_t elapsed = beyond(look.time_ns, last.time_ns), late = beyond(elapsed, gap_ns),
             stopped = look.stopped_ns - last.stopped_ns, excused = late > stopped ? late : stopped;
    if (!look.beat_ns)
        silence->ns = 0;
    else if (look.beat_ns == last.beat_ns)
        silence->ns += beyond(elapsed, excused);
    else
        silence->ns = beyond(beyond(look.time_ns, look.beat_ns), excused);
    silence->last = look;
    return silence->ns;
}
