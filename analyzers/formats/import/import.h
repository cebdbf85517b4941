/* Stacks read from text, ours or another tool's; docs/importing.md gives the formats. Context: tool. */
#pragma once
#include "analyzers/formats/import/lines.h"
#include "analyzers/formats/import/stack_set.h"

/* What the values of some stacks measure. */
struct sw_series {
    const char *event; /* "" if the text names none */
    bool has_unit;     /* folded stacks do not */
    enum sw_flame_unit unit;
    const char *counted; /* what SW_FLAME_COUNT counts; NULL for samples */
    size_t samples;
};

struct sw_import;

struct sw_text_format {
    const char *name, *description;
    /* Whether the line, which it may change, is typical of the format. NULL if only its name chooses it. */
    bool (*recognises)(char *line);
    void (*read)(struct sw_import *import, struct sw_line_reader *lines);
    bool has_counts, has_times;
};

extern const struct sw_text_format sw_folded_text, sw_folded_diff_text, sw_perf_script_text, sw_gdb_text,
    sw_jstack_text, sw_heap_text;

/* Set the first group of members and zero the rest to begin. */
struct sw_import {
    const struct sw_text_format *format; /* NULL to recognise it */
    uint64_t from_ns, to_ns;             /* since the first sample; a `to_ns` of 0 is the end */
    /* Told of each line that is left out. `text` is its beginning, or "". */
    void (*on_fault)(void *context, size_t line, const char *cause, const char *text);
    void *context;

    struct sw_stack_set set;
    SW_ARRAY(struct sw_series) series;
    struct sw_interner events;
    size_t faults;
    size_t stackless_threads; /* which a thread dump lists without frames */
    char *remark;             /* NULL, or what else the user should know of how it was read */
    char *refusal;            /* NULL, or why none of it can be used */
    char excerpt[64];         /* of the line being read */
};

/* NULL if there is none of that name. */
const struct sw_text_format *sw_text_format_named(const char *name);
/* NULL past the last. */
const struct sw_text_format *sw_text_format_at(size_t index);

/* Sets `format`, and returns false after setting `refusal` if the input is not text. */
bool sw_import_recognise(struct sw_import *import, const struct sw_line_reader *lines);
/* Recognises the format and reads to the end. */
void sw_import_read(struct sw_import *import, FILE *in);
void sw_import_free(struct sw_import *import);

/* For the readers of the formats. */

/* The next line that is text. It reports the others. */
char *sw_import_next_line(struct sw_import *import, struct sw_line_reader *lines);
/* Reports the current line, unless `cause` is NULL. */
void sw_import_fault(struct sw_import *import, const struct sw_line_reader *lines, const char *cause);
void sw_import_fault_at(struct sw_import *import, size_t line, const char *cause, const char *text);
/* Counts a sample of the series with this event, and gives its index. `counted` is a constant or the event.
 */
uint32_t sw_import_sample(struct sw_import *import, struct sw_series series);
/* Adds one thread of a dump, and empties `frames`, which are innermost first. */
void sw_import_dumped_thread(struct sw_import *import, uint32_t thread, sw_frame_list *frames);

/* Whether folded text has a count before and a count after on each line. May set `remark`. */
bool sw_folded_is_differential(struct sw_import *import, const struct sw_line_reader *lines);

/* Reads a .heap file as `selfwatch diff` needs it. Damage that no one line shows becomes `remark`. */
struct sw_text_profile;
void sw_heap_text_read(struct sw_import *import, struct sw_line_reader *lines,
                       struct sw_text_profile *profile);
