/* The lines of `perf script`, whose fields depend on its -F option. Context: tool.
 * The parsers cut the line up only if they succeed, and their results point into it. */
#pragma once
#include "analyzers/formats/import/import.h"

struct sw_perf_frame {
    struct sw_parsed_frame named;
    bool is_inlined; /* so perf gives no module */
};

/* What begins a sample. Texts that it lacks are "". */
struct sw_perf_heading {
    struct sw_thread_id thread;
    const char *event;
    double seconds, period;
    bool has_time, has_period, has_frame;
    bool is_bookkeeping; /* a PERF_RECORD_ line, not a sample */
    struct sw_perf_frame frame;
};

/* "ADDRESS [SYMBOL[+0xOFFSET]] [(MODULE)]" */
bool sw_perf_parse_frame(char *text, struct sw_perf_frame *frame);

/* "[COMMAND] [[PID/]TID] [[CPU]] [MISC] [TIME:] [PERIOD] [EVENT:] [DETAILS] [FRAME]". Without `needs_time`,
 * any text passes for a command. */
bool sw_perf_parse_heading(char *line, bool needs_time, struct sw_perf_heading *heading);

/* What -F +srcline puts under a frame. */
bool sw_perf_is_source_line(const char *line);
