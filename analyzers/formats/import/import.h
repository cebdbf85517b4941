/* Stacks read from text, ours or another tool's; docs/export.md lists the formats. Context: tool. */
#pragma once
#include "analyzers/base/error.h"
#include "analyzers/formats/import/lines.h"
#include "analyzers/profile/profile.h"

/* What the values of some stacks measure. */
struct sw_measured {
    const char *event; /* "" if the text names none */
    bool has_unit;     /* folded stacks do not */
    enum sw_unit unit;
    const char *counted; /* what SW_UNIT_COUNT counts; NULL for samples */
};

/* A text's stacks of one event. Those of different events are never added. */
struct sw_imported_event {
    struct sw_measured measured;
    size_t samples;
    struct sw_profile profile, before; /* only a differential has the second */
};

/* A frame as a line of text gives it. */
struct sw_parsed_frame {
    const char *name, *module; /* each is "" if it is not known */
    enum sw_frame_kind kind;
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
    struct sw_tracer *tracer;            /* gets the traces */
    const struct sw_text_format *format; /* NULL to recognise it */
    uint64_t from_ns, to_ns;             /* since the first sample; a `to_ns` of 0 is the end */
    /* Told of each line that is left out. `text` is its beginning, or "". */
    void (*on_fault)(void *context, size_t line, const char *cause, const char *text);
    void *context;

    SW_ARRAY(struct sw_imported_event) events;
    struct sw_interner event_names, thread_names;
    bool has_threads;
    double sample_bytes;       /* of a heap snapshot */
    struct sw_interner builds; /* of a heap snapshot: "ID MODULE" */
    size_t faults;
    size_t stackless_threads; /* which a thread dump lists without frames */
    char *remark;             /* NULL, or what else the user should know of how it was read */
    struct sw_error refusal;  /* why none of it can be used, if its size is not 0 */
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

/* The next line that is text. Other lines are reported as faults. */
char *sw_import_next_line(struct sw_import *import, struct sw_line_reader *lines);
/* Reports the current line, unless `cause` is NULL. */
void sw_import_fault(struct sw_import *import, const struct sw_line_reader *lines, const char *cause);
void sw_import_fault_at(struct sw_import *import, size_t line, const char *cause, const char *text);
/* Counts a sample of this event, and returns where its stack goes, until the next call. `counted` is a
 * constant or the event. */
struct sw_imported_event *sw_import_sample(struct sw_import *import, struct sw_measured measured);
/* The same thread, with a name that lasts as long as the import. */
struct sw_thread_id sw_import_thread(struct sw_import *import, struct sw_thread_id thread);
/* A frame without a name is called "[MODULE]", or "[unknown]". */
struct sw_frame sw_import_frame(struct sw_import *import, struct sw_parsed_frame frame);
/* Adds one thread of a dump, and empties `frames`, which are innermost first. */
void sw_import_dumped_thread(struct sw_import *import, struct sw_thread_id thread, sw_frame_list *frames);

/* Whether folded text has a count before and a count after on each line. May set `remark`. */
bool sw_folded_is_differential(struct sw_import *import, const struct sw_line_reader *lines);
