/* The reporter's state, shared by the files that make it up. Context: tool. */
#pragma once
#include <sys/stat.h>

#include "analyzers/base/clock.h"
#include "analyzers/diagnose/diagnosis.h"
#include "analyzers/profile/filter.h"
#include "analyzers/report/acting.h"
#include "analyzers/run/facts.h"
#include "analyzers/run/incidents.h"
#include "analyzers/run/sent_signals.h"

struct sw_run_note {
    uint32_t kind; /* enum sw_note_kind */
    uint32_t pid;  /* 0 for a note about the whole run */
    bool by_launcher;
    char *text;
};
typedef SW_ARRAY(struct sw_run_note) sw_run_notes;

/* All zeros unless every block was recorded. */
struct sw_exact_heap {
    bool has_peak, has_exit;
    double peak_bytes, bytes_at_exit, blocks_at_exit;
};

/* One recording. Once it is finished and reported, only this much of it stays in memory. */
struct sw_run_process {
    char *file;                     /* its name in recordings/ */
    struct sw_recording *recording; /* NULL before it is opened and after it is closed */
    bool done;                      /* nothing more will be read */
    bool changed;                   /* it may have incidents to report */
    bool readable;                  /* it has a PROCESS record, or has ended with others */
    bool has_snapshot;              /* of the heap */
    bool removed;                   /* to stay within max_disk; it is about to be forgotten */
    uint64_t size;                  /* of the file, when last read */
    ino_t inode;                    /* of the file that is being read */
    bool has_perf_map;
    int perf_map;
    size_t modules_seen;
    uint64_t named_revisions; /* the sum of its incidents', when the perf map was last read */
    struct sw_process_head head;
    enum sw_ending ending;
    int end_status;
    uint64_t duration_ns, last_tick_ns;
    uint64_t totals[SW_COUNTER_COUNT]; /* a total's last value, and a gauge's highest */
    struct sw_read_status status;
    struct sw_incident death; /* its silent death, if `captures` is not 0 */
    const char *program;      /* in `command` */
    json_t *command;          /* program, executable and arguments */
    json_t *meters;           /* NULL if it has none */
    uint64_t refused_updates; /* of meters */
    json_t *pauses;           /* NULL if there were none */
    struct sw_exact_heap exact_heap;
    SW_ARRAY(struct sw_io_target_row) io; /* the busiest descriptors, by their calls */
    sw_run_notes notes;
    struct sw_map incidents;  /* from the recording's numbers to places in the run's list, plus one */
    struct sw_map suppressed; /* from the same numbers to the revisions that were suppressed */
    char *page_part;          /* its counters and profiles, while index.html shows them */
    bool page_part_is_stale;
    json_t *actions;          /* see run_actions.c; NULL until it has incidents */
    uint64_t actions_version; /* of that file, when last read */
    unsigned open_steps;      /* of all its incidents */
    bool was_over;            /* before the actor began */
    uint64_t past_ns;         /* when the actor began, in the recording's time */
};

struct sw_run_incident {
    struct sw_reported_incident shown;
    size_t cause; /* the place in the run's list, plus one, of the incident that caused this one */
    uint64_t announced, saved; /* revisions */
    json_t *json;              /* its entry in summary.json; `shown` points into it. NULL once removed */
    char *headline;            /* its summary as people are shown it. NULL once removed */
    char *page_part;           /* its section of index.html, or NULL */
    char *page_place;          /* where the page says to look */
    bool is_unclaimed_crash;   /* at most an onlooker has reported it before */
    unsigned open_steps;       /* of this reporter's action on it, which have no result yet */
    struct sw_run_acting {
        struct sw_run_process *process;
        uint32_t number; /* in the recording */
        int signal;
    } acting;           /* while there are open steps */
    bool has_new_steps; /* which its report does not show yet */
};

struct sw_run_page {
    bool is_current;
    bool incidents_changed;
    size_t size; /* as last written */
    uint64_t last_ns;
    double cost_ns;        /* the CPU time that it took; 0 before the first */
    double program_cpu_ns; /* as of then */
};

struct sw_reporter {
    char *path, *absolute_path;
    int directory;
    sw_line_callback *say;
    void *context;
    struct sw_symbols *symbols;
    struct sw_view view;

    SW_ARRAY(struct sw_run_process *) processes;
    SW_ARRAY(struct sw_run_process *) following; /* those whose recordings are still needed */
    struct sw_interner files;
    struct stat listed; /* recordings/, when it was last listed */
    bool must_list;

    struct sw_suppressions suppressions;
    json_t *meter_names;      /* as keys, to suggest; or NULL */
    json_t *awaited_counters; /* by the name of a rule: its counter, or null once a process had it; or NULL */
    bool has_unsuited_rule;
    int suppressed[SW_INCIDENT_COUNT];

    SW_ARRAY(struct sw_run_incident) incidents;
    json_t *numbers; /* recordings/incidents.json */
    struct sw_run_facts facts;
    json_t *warnings;   /* those already said */
    json_t *unresolved; /* sentences about modules without names */
    bool summary_is_stale, removed;
    bool follows;         /* the run, as it goes on; a mere rebuild removes nothing */
    uint64_t max_disk;    /* 0 while unknown */
    uint64_t grown_bytes; /* since the directory was measured */
    uint64_t retry_ns, next_summary_ns, next_clearing_ns;
    int error; /* of the latest failure to write */
    struct sw_run_page page;
    bool omits_sources, announces_only_missed;
    bool is_launchers;     /* any other reporter is an onlooker, unless it has a command */
    bool awaits_no_status; /* of the program that the run began with */
    struct sw_actor actor;
};

static inline uint64_t sw_run_now_ns(void)
{
    return sw_clock_read_ns(CLOCK_MONOTONIC);
}

void sw_run_say(const struct sw_reporter *reporter, enum sw_line_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Says a warning, and lists it in summary.json, unless that has been done. Frees `sentence`. */
void sw_run_warn(struct sw_reporter *reporter, char *sentence);
/* Returns whether `result`, 0 or -errno, means that `what` was written; if not, warns and plans a retry. */
bool sw_run_wrote(struct sw_reporter *reporter, const char *what, int result);

/* Reads again the recording of a process, with its silent death. Close it. NULL if it cannot be opened. */
struct sw_recording *sw_run_reread(const struct sw_reporter *reporter, const struct sw_run_process *process);
/* NULL if no recording can be read. */
const struct sw_run_process *sw_run_main_process(const struct sw_reporter *reporter);
/* The main process, or its last restart. NULL if the program that the run began with has no recording. */
const struct sw_run_process *sw_run_latest_root(const struct sw_reporter *reporter);

void sw_run_free_process(struct sw_run_process *process);

/* run_disk.c. Removes what must go for the run to stay within max_disk. */
void sw_run_keep_small(struct sw_reporter *reporter);
/* Takes the size of a recording that has changed. */
void sw_run_note_growth(struct sw_reporter *reporter, struct sw_run_process *process, uint64_t size);
/* Removes a report's files, and its folder if nothing else is in it. */
void sw_run_remove_folder(int parent, const char *name);
/* The bytes that may still be written. */
uint64_t sw_run_disk_room(const struct sw_reporter *reporter);

/* run_incidents.c. Numbers, writes and announces what is due; with `retry`, also what could not be saved. */
void sw_run_report_incidents(struct sw_reporter *reporter, bool retry);
/* NULL until it has been reported. */
struct sw_run_incident *sw_run_entry_of(const struct sw_reporter *reporter,
                                        const struct sw_run_process *process,
                                        const struct sw_incident *incident);
bool sw_run_has_unsaved_incident(const struct sw_reporter *reporter, const struct sw_run_process *process);
/* Leaves only enough of it to keep it from being reported as new. */
void sw_run_forget_incident(struct sw_reporter *reporter, struct sw_run_incident *incident);
/* The incident that this one is listed under, or NULL if it is a problem of its own. */
const struct sw_run_incident *sw_run_cause_of(const struct sw_reporter *reporter,
                                              const struct sw_run_incident *incident);
void sw_run_save_numbers(const struct sw_reporter *reporter, int recordings);
/* Removes the folder that an earlier reporter made for an incident. */
void sw_run_remove_old_report(const struct sw_reporter *reporter, const struct sw_run_process *process,
                              const struct sw_incident *incident);

/* run_actions.c. Call when a recording is first read. */
void sw_run_mark_past(const struct sw_reporter *reporter, struct sw_run_process *process);
/* See SW_ONLY_MISSED_DEATH. */
bool sw_run_is_missed_death(const struct sw_reporter *reporter, const struct sw_run_process *process,
                            const struct sw_run_incident *entry);
/* Takes in what other reporters have done. Cheap when that is nothing. */
void sw_run_load_actions(struct sw_reporter *reporter, struct sw_run_process *process);
/* {"SIGKILL": "001-deadlock"}: the signals of actions that the process may have died of. */
json_t *sw_run_fatal_signals(const struct sw_run_process *process);
/* For each report, in this order: what this reporter is to do about it, if anything; the steps so far, added
 * to its diagnosis; and once the files are saved, or could not be, the start. */
struct sw_action_plan sw_run_claim_actions(struct sw_reporter *reporter, struct sw_run_process *process,
                                           struct sw_run_incident *entry,
                                           const struct sw_diagnosis *diagnosis);
void sw_run_show_actions(const struct sw_run_process *process, struct sw_run_incident *entry,
                         struct sw_diagnosis *diagnosis);
void sw_run_start_actions(struct sw_reporter *reporter, struct sw_run_incident *entry,
                          const struct sw_action_plan *plan, bool saved);

/* run_suppression.c. Whether the incident counts; if so, sets `capture` to what is to be reported. Keeps the
 * count of those that are suppressed. */
bool sw_run_incident_counts(struct sw_reporter *reporter, struct sw_run_process *process,
                            const struct sw_incident *incident, struct sw_incident *capture);

/* exact_heap.c. The recording's snapshot at exit, if every block was recorded; else NULL. */
const struct sw_evidence *sw_exact_exit(const struct sw_recording *recording);
struct sw_exact_heap sw_exact_heap_of(const struct sw_recording *recording);

/* run_names.c. Call when the recording has changed, and before the last reports. */
void sw_run_gather_names(struct sw_reporter *reporter, struct sw_run_process *process, bool finishing);
/* Saves the names found so far, if there are new ones. */
void sw_run_save_kept_names(struct sw_reporter *reporter);
void sw_run_drop_perf_map(struct sw_run_process *process);

/* run_profiles.c */
struct sw_filter sw_filter_of_run(const struct sw_reporter *reporter);
void sw_run_write_profiles(struct sw_reporter *reporter);

/* process_digest.c. Takes from the process's recording what the summary needs. */
void sw_run_digest(struct sw_reporter *reporter, struct sw_run_process *process);
void sw_run_notes_free(sw_run_notes *notes);

/* summary_io.c */
void sw_run_take_io(struct sw_run_process *process);

/* summary_rules.c. Returns whether the summary has changed. */
bool sw_run_take_rules(struct sw_reporter *reporter, const struct sw_recording *recording);
void sw_run_add_rule_notes(const struct sw_reporter *reporter, sw_run_notes *notes);
