#include "analyzers/run/sent_signals.h"

#include <signal.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/text.h"

/* A process that dies later than this after a signal may well have had another. */
#define DYING_NS (30 * SW_SECOND_NS)

json_t *sw_fatal_signals(json_t *actions, uint64_t last_ns)
{
    json_t *signals = json_object();
    for (void *at = json_object_iter(actions); at; at = json_object_iter_next(actions, at)) {
        const json_t *sent = json_object_get(json_object_iter_value(at), "sent");
        uint64_t signal = (uint64_t)json_integer_value(json_object_get(sent, "signal"));
        uint64_t sent_ns = (uint64_t)json_integer_value(json_object_get(sent, "time_ns"));
        const char *incident = json_string_value(json_object_get(sent, "for"));
        if (incident && signal < NSIG && (signal == SIGKILL || last_ns < sent_ns + DYING_NS))
            sw_json_set_text(signals, sw_format_signal((int)signal).text, incident);
    }
    return signals;
}
