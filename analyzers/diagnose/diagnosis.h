/* What is known about one incident. Context: tool.
 *
 * A kind, in kinds/NAME.c, weighs stacks into `profile`, picks the blame, and sets the title, the summary,
 * and its facts and sections. The writers in render/ and the page draw from the result, and from nothing that
 * another has written. All text here is raw: the writers make it safe. */
#pragma once
#include "agent/abi/incidents.h"
#include "agent/abi/notices.h"
#include "analyzers/base/text.h"
#include "analyzers/blame/blame.h"
#include "analyzers/blame/heap_series.h"
#include "analyzers/diagnose/status.h"
#include "analyzers/draw/lock_graph.h"

struct sw_row {
    const char *label; /* of a fact, such as "evidence"; else NULL */
    char *text;
};
typedef SW_ARRAY(struct sw_row) sw_row_list;

enum sw_section_type {
    SW_SECTION_TABLE,  /* rows under a heading, which may be NULL */
    SW_SECTION_NOTE,   /* each row is a sentence */
    SW_SECTION_ADVICE, /* a note that says what to change */
};

struct sw_section {
    enum sw_section_type type;
    char *heading;
    sw_row_list rows;
};

/* The same event's samples from before the incident. */
struct sw_baseline {
    double ns;        /* their span; 0 if there is no baseline */
    double scaled_ns; /* the incident's span, to which the profile has been scaled */
    struct sw_profile profile;
};

/* A command that was run, or a signal that was sent, because of the incident. */
struct sw_action_step {
    const char *time, *result, *output;
    json_t *record; /* as stored beside the recording; the diagnosis owns this reference */
};

typedef SW_ARRAY(const char *) sw_name_list;

struct sw_diagnosis {
    const struct sw_recording *recording;
    const struct sw_incident *incident;
    struct sw_tracer tracer;
    const json_t *signals_sent; /* while the kind runs: see sw_diagnose */

    enum sw_incident_kind kind;
    enum sw_incident_status status;
    const struct sw_process *process;
    const char *title; /* "CPU SPIKE" */
    char *summary;     /* one sentence that names the blamed function */
    char *headline;    /* NULL, or what the first line says in place of the summary */
    bool is_provoked;  /* a death by an action's signal, which is no fault of the program's */
    struct sw_blame blame;
    sw_row_list facts;
    SW_ARRAY(struct sw_section) sections;
    struct sw_profile profile;
    struct sw_baseline before;
    struct sw_heap_series heap;        /* its count is 0 if there are no snapshots */
    struct sw_lock_drawing lock_graph; /* its title is NULL if there is none */
    json_t *details; /* further members of report.json; without "culprits", the top stacks become those */

    /* Added by the reporter, which knows the run. The names are those of incidents: "001-cpu". */
    sw_name_list caused_by, causes;
    SW_ARRAY(struct sw_action_step) steps;

    SW_ARRAY(void *) kept;
};

#define SW_DECLARE_KIND(id, name, ...) void sw_diagnose_##name(struct sw_diagnosis *diagnosis);
SW_INCIDENTS(SW_DECLARE_KIND)

void sw_diagnosis_free(struct sw_diagnosis *diagnosis);

/* Returns `block`, which will be freed with the diagnosis. */
void *sw_diagnosis_keep(struct sw_diagnosis *diagnosis, void *block);

/* The incident's first record of this kind, or NULL. */
const struct sw_evidence *sw_diagnosis_evidence(const struct sw_diagnosis *diagnosis,
                                                enum sw_record_kind kind);
const struct sw_trace *sw_diagnosis_trace(struct sw_diagnosis *diagnosis, uint32_t stack_id);
/* Adds to `profile`, as sw_profile_add_in_thread does. */
void sw_weigh_thread(struct sw_diagnosis *diagnosis, const struct sw_trace *trace, double value,
                     uint32_t tid);
/* Sets `blame` from `profile`, by sw_blame_choose. */
void sw_choose_blame(struct sw_diagnosis *diagnosis);
/* The blame's place, which lasts as long as the diagnosis, or `otherwise` if nothing is blamed. */
const char *sw_blamed_place(struct sw_diagnosis *diagnosis, const char *otherwise);
/* "CPU SPIKE in myapp (pid 4242)", to free. */
char *sw_diagnosis_subject(const struct sw_diagnosis *diagnosis);

/* `text` as people are shown it, with the diagnosis's functions by their sw_short_name. Free it. */
char *sw_diagnosis_shorten(const struct sw_diagnosis *diagnosis, const char *text);

/* A time of the recording, by the wall clock. */
struct sw_words sw_diagnosis_time(const struct sw_diagnosis *diagnosis, uint64_t time_ns);

/* A returned row may move when the next is added. */
__attribute__((format(printf, 3, 4))) struct sw_row *sw_add_fact(struct sw_diagnosis *diagnosis,
                                                                 const char *label, const char *format, ...);
/* Adds to the last section, or to the facts if there is none yet. */
__attribute__((format(printf, 2, 3))) struct sw_row *sw_add_row(struct sw_diagnosis *diagnosis,
                                                                const char *format, ...);
__attribute__((format(printf, 2, 3))) void sw_extend_row(struct sw_row *row, const char *format, ...);

/* Each begins a section: with a heading, without one, or with a sentence. */
__attribute__((format(printf, 2, 3))) void sw_add_heading(struct sw_diagnosis *diagnosis, const char *format,
                                                          ...);
void sw_add_paragraph(struct sw_diagnosis *diagnosis);
__attribute__((format(printf, 2, 3))) void sw_add_note(struct sw_diagnosis *diagnosis, const char *format,
                                                       ...);
void sw_add_advice(struct sw_diagnosis *diagnosis, const char *advice);

/* Appends {value, unit, share, stack} to the culprits and returns it, for the kind to add to. */
json_t *sw_add_culprit(struct sw_diagnosis *diagnosis, const struct sw_trace *trace, double value);
