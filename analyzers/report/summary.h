/* A run at one moment. summary.json, the closing lines and the top of the page are drawn from it.
 * Context: tool. */
#pragma once
#include "analyzers/report/state.h"

struct sw_process_end {
    enum sw_ending how;
    int status;               /* or the signal */
    struct sw_words sent_for; /* the incident whose action sent that signal, or empty */
};

struct sw_named_count {
    const char *name; /* in JSON */
    double count;
    const char *noun, *detail; /* in prose: "record", "that could not be written" */
};
typedef SW_ARRAY(struct sw_named_count) sw_named_counts;

/* Points into the reporter, and lasts until that changes. */
struct sw_run_summary {
    const struct sw_reporter *reporter;
    SW_ARRAY(const struct sw_run_process *) processes;  /* those that can be read, oldest first */
    const struct sw_run_process *main;                  /* NULL if there are none */
    SW_ARRAY(const struct sw_run_incident *) incidents; /* those that have a report, by number */
    sw_run_notes notes;
    uint64_t totals[SW_COUNTER_COUNT]; /* the sum of a total, and the highest of a gauge */
    int brief_processes;
    sw_named_counts dropped;    /* zeros too */
    sw_named_counts suppressed; /* by kind of incident */
    const char *last_error;     /* why something was dropped, or NULL */
    const char *incomplete;     /* why the run could have missed an incident, or NULL */
};

struct sw_run_summary sw_run_summarize(const struct sw_reporter *reporter);
void sw_run_summary_free(struct sw_run_summary *summary);

/* How the launcher saw the program end. False if it has not. */
bool sw_run_root_end(const struct sw_reporter *reporter, struct sw_process_end *end);
struct sw_process_end sw_run_end_of(const struct sw_reporter *reporter, const struct sw_run_process *process);
/* Rounded as JSON numbers are, so that every output gives the same figure. */
double sw_run_seconds_of(const struct sw_run_process *process);

/* summary_json.c */
json_t *sw_run_summary_json(const struct sw_run_summary *summary);

/* summary_io.c */
json_t *sw_run_io_json(const struct sw_run_process *process);
/* Says where I/O took most time, if that is much. */
void sw_run_say_io(const struct sw_run_summary *summary);

/* summary_lines.c */
void sw_run_say_summary(const struct sw_run_summary *summary);
/* "exited with status 0". Free it. */
char *sw_end_text(const struct sw_process_end *end);
/* "1,200 records that could not be written". Free it. */
char *sw_named_count_text(const struct sw_named_count *count);
