/* Turns the recordings of one output directory into reports, while they grow or afterwards.
 * Context: tool. One thread. No lock is held between calls, so a reporter may go on in a forked child. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/abi/incidents.h"
#include "agent/abi/run.h"
#include "analyzers/diagnose/status.h"
#include "analyzers/profile/view.h"
#include "analyzers/run/incidents.h"

struct sw_reporter;

enum sw_line_kind {
    SW_LINE_INCIDENT, /* a problem was reported or changed, or an incident was acted on */
    SW_LINE_WARNING,  /* something could not be read or written */
    SW_LINE_SUMMARY,  /* from sw_reporter_finish */
};

/* `line` is safe for a terminal, and has no "selfwatch:" before it and no newline after. */
typedef void sw_line_callback(void *context, enum sw_line_kind kind, const char *line);

/* The directory must exist; lines spell it as it is given here. It is held open, so a later chdir does no
 * harm. `say` may be NULL. Returns 0, or -errno. */
int sw_reporter_open(const char *directory, sw_line_callback *say, void *context, struct sw_reporter **out);

/* Before the first update: suppresses more than the recordings ask for, or not what they ask for. The
 * settings must outlast the reporter. */
void sw_reporter_suppress(struct sw_reporter *reporter, struct sw_suppressions suppressions);

/* Before the first update: how profiles are filtered, and where symbols are. */
void sw_reporter_set_view(struct sw_reporter *reporter, const struct sw_view *view);

/* Before the first update: index.html gets no source lines, even where the recordings allow them. */
void sw_reporter_omit_sources(struct sw_reporter *reporter);

/* Reads what is new in the recordings, writes the reports that are due, and keeps summary.json and index.html
 * current. Removes the oldest files of ended processes as max_disk requires.
 * Cheap when nothing changed. A failure is said once, and the write is tried again later. */
void sw_reporter_update(struct sw_reporter *reporter);

/* As of the last update: how many recordings were found, and whether any was still being written. */
size_t sw_reporter_recording_count(const struct sw_reporter *reporter);
bool sw_reporter_is_recording(const struct sw_reporter *reporter);

/* What only the launcher knows. It is kept in recordings/run.json, so that a rebuilt summary has it too. */
void sw_reporter_set_root_end(struct sw_reporter *reporter, uint32_t pid, int wait_status);
/* If the program has ended with no end record, the next update reports that, and does not wait to hear how.
 */
void sw_reporter_await_no_root_end(struct sw_reporter *reporter);
void sw_reporter_set_tally(struct sw_reporter *reporter, const struct sw_tally *tally);
/* The log, which may be NULL, must outlast the reporter. */
struct sw_kill_log;
void sw_reporter_set_kill_log(struct sw_reporter *reporter, const struct sw_kill_log *log);
/* One sentence without a full stop, such as why a program could not be watched. It goes into summary.json
 * and is not said: the launcher says it at the time. */
void sw_reporter_add_note(struct sw_reporter *reporter, const char *sentence);

/* Updates, writes summary.json, index.html and profile/, and says the summary. May be called again later, as
 * when processes outlive the program. Returns 0, or -errno if something could not be written or no recording
 * that was found could be read. */
int sw_reporter_finish(struct sw_reporter *reporter);

struct sw_reported_incident {
    unsigned number; /* as in incidents/NNN-KIND */
    enum sw_incident_kind kind;
    enum sw_incident_status status;
    bool process_ended;
    unsigned notice;         /* enum sw_notice; 0 for a problem */
    bool was_called_problem; /* by the latest line about it */
    uint32_t pid;
    const char *folder;  /* "incidents/001-cpu" */
    const char *summary; /* one line, safe for a terminal, as are the next two */
    const char *program;
    const char *rule; /* NULL unless a named rule tripped */
};

/* Writes nothing. NULL is allowed. */
void sw_reporter_close(struct sw_reporter *reporter);
