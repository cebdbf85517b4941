/* A recording in memory, brought up to date as its file grows. Context: tool.
 * Read the fields freely. Every pointer into a recording is valid until its next update.
 * Texts are NUL-terminated and never NULL, but may hold any other byte. Numbers in heads and rows are as
 * stored: check a kind, event or counter before using it as an index, and expect any double. */
#pragma once
#include "agent/abi/events.h"
#include "agent/abi/incidents.h"
#include "analyzers/base/map.h"
#include "analyzers/read/elf/module.h"
#include "analyzers/read/meters.h"
#include "analyzers/read/reader.h"

/* A recording that needs more memory than this is refused. */
#define SW_RECORDING_MAX_BYTES (2ULL << 30)

struct sw_process {
    struct sw_process_head head; /* pid is 0 until the PROCESS record has been read */
    uint64_t started_ns;
    char *program, *executable, *host;
    SW_ARRAY(char *) arguments;
};

struct sw_stack {
    uint32_t id, flags;
    size_t depth;     /* at most SW_STACK_MAX_FRAMES */
    uint64_t *frames; /* innermost first */
};

struct sw_recorded_thread {
    uint32_t tid;
    char name[SW_THREAD_NAME_SIZE + 1]; /* its latest */
    uint64_t started_ns, ended_ns;      /* when first seen; 0 while it runs */
};

struct sw_tick {
    uint64_t time_ns;
    uint64_t values[SW_COUNTER_COUNT];
};

/* A record of any kind, with its head and rows as this build's structs. */
struct sw_evidence {
    enum sw_record_kind kind;
    uint64_t time_ns;
    void *head;
    void *rows;
    size_t row_count;
};
typedef SW_ARRAY(struct sw_evidence) sw_evidence_list;

struct sw_earlier_capture {
    struct sw_incident_head head;
    sw_evidence_list evidence;
};

struct sw_incident {
    uint32_t number;
    struct sw_incident_head head; /* of the latest capture, but with the latest `notice` */
    enum sw_incident_phase phase; /* the latest; SW_PHASE_CAPTURED means ongoing */
    char rule[SW_RULE_NAME_SIZE]; /* the NAME of the [rule NAME] that made it, or empty */
    uint32_t captures;
    uint64_t first_captured_ns, changed_ns; /* times of its first and latest INCIDENT records */
    uint64_t revision;                      /* rises whenever its report is due again; never 0 */
    sw_evidence_list evidence;              /* of the latest complete capture, in the order written */
    /* The last few before it, oldest first. Kept only if the latest could be suppressed. */
    SW_ARRAY(struct sw_earlier_capture) earlier;
};

struct sw_note {
    uint32_t kind; /* enum sw_note_kind */
    uint64_t time_ns;
    char *text;
};

enum sw_ending {
    SW_ENDING_RUNNING, /* the writer is alive and has not said that it ends */
    SW_ENDING_EXIT,    /* with end_status */
    SW_ENDING_EXEC,
    SW_ENDING_SIGNAL,    /* end_status is the signal */
    SW_ENDING_AGENT_OFF, /* the program went on unwatched */
    SW_ENDING_DETACHED,  /* attach has finished, and the program goes on */
    SW_ENDING_UNKNOWN,   /* the writer is gone and recorded no end: killed, or left by a raw system call */
};

/* A process of the same run that ended this one on purpose. */
struct sw_killer {
    uint32_t pid;   /* 0 if this one went with its parent or its pid namespace */
    uint8_t signal; /* 0 if there is no killer */
};

typedef SW_ARRAY(struct sw_sample_row) sw_sample_list;
typedef SW_ARRAY(struct sw_pause_row) sw_pause_list;

/* Sees each record in turn, and again after a trim. One for which it returns false is not kept. */
struct sw_sieve {
    bool (*keeps)(void *context, const struct sw_record *record);
    void *context;
};

struct sw_recording {
    char *path;
    struct sw_sieve sieve;        /* may be set before the first update */
    struct sw_read_status status; /* damage, and the refusal if there is one */
    bool finished;                /* nothing more will be read: the writer is gone, or the file was refused */

    struct sw_process process;
    SW_ARRAY(struct sw_module) modules;
    SW_ARRAY(struct sw_stack) stacks; /* a stack's index here is dense, unlike its id */
    SW_ARRAY(struct sw_recorded_thread) threads;
    SW_ARRAY(struct sw_tick) ticks;         /* oldest first */
    sw_sample_list samples[SW_EVENT_LIMIT]; /* all of them, incidents' too; only roughly in time order */
    struct sw_evidence heap;                /* the latest HEAP record; head is NULL if there is none */
    struct sw_evidence oom_kills;           /* likewise */
    struct sw_evidence peak;                /* the same for PEAK */
    struct sw_evidence io_targets;          /* and for IO_TARGETS */
    SW_ARRAY(struct sw_incident) incidents; /* those captured, in order of first capture */
    SW_ARRAY(struct sw_note) notes;
    SW_ARRAY(struct sw_rule_head) rules; /* RULE records; their names are valid, and their texts end */
    struct sw_recorded_meters meters;
    sw_pause_list pauses; /* only roughly in time order */
    struct sw_pauses_head pause_totals;
    SW_ARRAY(struct sw_region_row) regions; /* by thread, then by time */
    bool has_regions;                       /* even if none was entered */
    char *suppress[SW_INCIDENT_COUNT];      /* each kind's patterns, or NULL */
    char *event_names[SW_EVENT_LIMIT];      /* of the named events, fit for file names; or NULL */
    char *boot_id;                          /* NULL without kernel frames */
    enum sw_ending ending;
    int end_status;
    struct sw_killer killer; /* added by the reporter, which knows the run */
    struct sw_kin_head kin;  /* the latest, or zeros */
    uint64_t last_ns;        /* the latest time of any record */

    struct sw_recording_state *state; /* private */
};

/* The suppress patterns that the process had for this incident's kind or rule, or NULL. */
const char *sw_incident_patterns(const struct sw_recording *recording, const struct sw_incident *incident);

/* Never NULL, and reads nothing yet. */
struct sw_recording *sw_recording_open(const char *path);
/* Opens a recording from a descriptor, as sw_reader_adopt takes it; `path` is only a label. */
struct sw_recording *sw_recording_adopt(int fd, const char *path);
void sw_recording_close(struct sw_recording *recording);

/* Takes in what has been written since the last call, and returns whether anything changed. Closes the file
 * once `finished`. After the writer trims the file the recording is read afresh, so it always holds what a
 * new reader would find: indexes may then change, but ids, incident numbers and revisions do not. */
bool sw_recording_update(struct sw_recording *recording);

/* An outline is fed records by a caller that streams, and is never updated. It keeps only the process, the
 * modules, the names of events, the boot id and the ending, which is enough for symbols. Close `*outline`
 * even if memory ran out. */
void sw_outline_begin(struct sw_recording **outline, const char *path);
void sw_outline_take(struct sw_recording *recording, const struct sw_record *record);

/* Each returns NULL for what the recording does not hold. Of threads that had one tid, the latest is found.
 */
const struct sw_module *sw_recording_module(const struct sw_recording *recording, uint32_t id);
const struct sw_stack *sw_recording_stack(const struct sw_recording *recording, uint32_t id);
const struct sw_recorded_thread *sw_recording_thread(const struct sw_recording *recording, uint32_t tid);

/* The incident's first evidence of a kind after `after`, or from the start if that is NULL; else NULL. */
const struct sw_evidence *sw_incident_evidence(const struct sw_incident *incident, enum sw_record_kind kind,
                                               const struct sw_evidence *after);

/* The wall clock, in nanoseconds since 1970, at a time of the recording. */
uint64_t sw_recording_realtime(const struct sw_recording *recording, uint64_t time_ns);
