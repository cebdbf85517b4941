/* An event of the reader library as a line of JSON. Context: tool. */
#pragma once
#include "analyzers/library/selfwatch-reader.h"
#include "injector/events/lines.h"

enum sw_stack_style { SW_STACKS_NAMES, SW_STACKS_LINES, SW_STACKS_ADDRESSES, SW_STACKS_NONE };

#define SW_RECENT_FRAMES (1U << 14)

/* All zeros is ready. */
struct sw_printer {
    enum sw_stack_style stacks;
    struct sw_lines_out out;
    struct sw_recent_frame {
        uint64_t frame;
        size_t process;
        const struct selfwatch_location *location;
        size_t plain_length; /* of its function's name, if that needs no escape; else 0 */
    } recent[SW_RECENT_FRAMES];
};

void sw_print_event(struct sw_printer *printer, const struct selfwatch_event *event);
