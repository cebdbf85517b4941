/* Stacks with their names resolved. Context: tool. */
#pragma once
#include "analyzers/base/json.h"
#include "analyzers/read/frame_kind.h"
#include "analyzers/read/symbols.h"

struct sw_function {
    const char *name;
    size_t index; /* dense within a tracer */
    enum sw_frame_kind kind;
    bool passed_over; /* never blamed; a diagnosis may set this for a wrapper it recognises */
    bool placeholder; /* "[no stack]", "[cut]" or a sample's label */
};

struct sw_frame {
    const struct sw_location *at;
    struct sw_function *function;
};

typedef SW_ARRAY(struct sw_frame) sw_frame_list;

/* Never empty, and innermost first. Within a tracer, equal stacks are one trace. */
struct sw_trace {
    const struct sw_frame *frames;
    size_t depth;
    size_t index;    /* dense within a tracer */
    bool filtered;   /* the tracer's filter leaves it out of profiles */
    bool suppressed; /* it matches the tracer's patterns, so no profile takes it */
};

/* Owns the traces and functions of any number of recordings and texts. Zero it to begin; recordings
 * also need `symbols`. */
struct sw_tracer {
    struct sw_symbols *symbols;
    const char *suppress;           /* patterns, or NULL */
    const struct sw_filter *filter; /* or NULL */
    bool names_only;                /* loads no DWARF, so it knows no lines or inlined frames */
    bool lacked_decoder;            /* blame had to judge a function without its machine code */
    SW_ARRAY(struct sw_function *) functions;
    SW_ARRAY(struct sw_trace *) traces;
    struct sw_interner function_keys, trace_keys;
    json_t *unresolved; /* NULL, or an array of sentences about modules whose files could not be used */
    struct sw_map checked_modules;
    char *key; /* room to compose the key of a named frame */
    size_t key_capacity;
};

/* A stack that the recording lacks gives the trace "[no stack]". */
const struct sw_trace *sw_trace_of(struct sw_tracer *tracer, const struct sw_recording *recording,
                                   uint32_t stack_id);
/* The same, with the sample's label, if it has one, as the outermost frame. */
const struct sw_trace *sw_trace_of_sample(struct sw_tracer *tracer, const struct sw_recording *recording,
                                          const struct sw_sample_row *sample);
/* The same stack with one more frame outside it, which only shows `label`. */
const struct sw_trace *sw_trace_under(struct sw_tracer *tracer, const struct sw_trace *trace,
                                      const char *label);
/* A frame known only by name, as in a text. `module` is NULL or "" if unknown. Both are copied. */
struct sw_frame sw_frame_named(struct sw_tracer *tracer, const char *name, const char *module,
                               enum sw_frame_kind kind);
/* A frame that stands for no function, such as "[unreadable]". */
struct sw_frame sw_frame_placeholder(struct sw_tracer *tracer, const char *name);
/* The trace of these frames of the tracer, innermost first; of none, "[no stack]". Empties the list. */
const struct sw_trace *sw_trace_of_frames(struct sw_tracer *tracer, sw_frame_list *frames);
/* Turns a list that is outermost first into one that is innermost first. */
void sw_frames_reverse(sw_frame_list *frames);
void sw_tracer_free(struct sw_tracer *tracer);

/* Whether a pattern matches the function, source file or module of any frame. `patterns` are globs,
 * separated by commas or blanks, or NULL. */
bool sw_trace_matches(const struct sw_trace *trace, const char *patterns);
#define SW_PATTERN_SEPARATORS ", \t\r\n"

/* The depth of the innermost frame of `function`, or trace->depth if it has none. */
size_t sw_trace_find(const struct sw_trace *trace, const struct sw_function *function);
/* The depth of the first frame from `from` outward that is not passed over, or trace->depth. */
size_t sw_trace_next_own(const struct sw_trace *trace, size_t from);
/* The innermost frame that is not passed over; failing that, the innermost. */
const struct sw_frame *sw_trace_owner(const struct sw_trace *trace);
size_t sw_trace_owner_depth(const struct sw_trace *trace);
/* The first frame outside `depth` that has a real name and is not passed over, or NULL. */
const struct sw_frame *sw_trace_named_caller(const struct sw_trace *trace, size_t depth);

/* The next four return raw text, for the caller to make safe and to free. */
/* "post_entry  ledger.c:57" */
char *sw_frame_text(const struct sw_frame *frame);
/* "post_entry (ledger.c:57)", or for an unnamed frame "app+0x1a20 (under main)" */
char *sw_trace_place(const struct sw_trace *trace, size_t depth);
/* Up to `limit` frames from `from` outward, joined by SW_CALLED_FROM. Frames that are passed over are left
 * out after the first, and recursion and runs of unnamed frames are folded. */
char *sw_trace_text(const struct sw_trace *trace, size_t from, size_t limit);
/* The same, from the owner. */
char *sw_trace_own_text(const struct sw_trace *trace, size_t limit);

/* {function, module, file, line}, all null for NULL; and an array of those. */
json_t *sw_frame_json(const struct sw_frame *frame);
json_t *sw_trace_json(const struct sw_trace *trace);
