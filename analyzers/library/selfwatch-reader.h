/* libselfwatch-reader: the events in selfwatch's recordings, streamed or buffered. For C and C++.
 *
 *     cc app.c $(pkg-config --cflags --libs selfwatch-reader)
 *
 * Open a reader, say what you want, call selfwatch_reader_process once, and close it. The library never
 * prints, exits or starts a thread. A reader is for one thread at a time, except for selfwatch_reader_cancel.
 *
 * Every struct is the library's. Later versions append members, so never allocate one, and never index an
 * array of them. They also add event types, and words to the lists below. Texts are never NULL unless they
 * say so, and may hold any bytes. Times are nanoseconds of CLOCK_MONOTONIC on the machine that made the
 * recording. */
#ifndef SELFWATCH_READER_H
#define SELFWATCH_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Rises whenever something is added. selfwatch_reader_version gives that of the library in use. */
#define SELFWATCH_READER_VERSION 2

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum selfwatch_event_type {
    SELFWATCH_EVENT_ALL,     /* in a request: every type but CALL_ENTRY and CALL_EXIT, which repeat others */
    SELFWATCH_EVENT_PROCESS, /* the first of each recording */
    SELFWATCH_EVENT_END,     /* and the last */
    SELFWATCH_EVENT_LOSS,
    SELFWATCH_EVENT_NOTE,
    SELFWATCH_EVENT_COUNTERS,
    SELFWATCH_EVENT_SAMPLE,
    SELFWATCH_EVENT_THREAD_START,
    SELFWATCH_EVENT_THREAD_FOUND, /* it was already running when recording began */
    SELFWATCH_EVENT_THREAD_RENAME,
    SELFWATCH_EVENT_THREAD_END,
    SELFWATCH_EVENT_MODULE,
    SELFWATCH_EVENT_PAUSE,
    SELFWATCH_EVENT_INCIDENT,
    SELFWATCH_EVENT_CONTEXT_SWITCH,
    SELFWATCH_EVENT_IO_CALL,            /* paired from entry to exit */
    SELFWATCH_EVENT_LOCK_WAIT,          /* likewise */
    SELFWATCH_EVENT_UNPAIRED_ENTRY,     /* to an I/O call or lock wait, with no exit */
    SELFWATCH_EVENT_UNPAIRED_EXIT,      /* from one, with no entry */
    SELFWATCH_EVENT_CALL_ENTRY,         /* every entry, paired or not, as soon as it is known */
    SELFWATCH_EVENT_CALL_EXIT,          /* every exit */
    SELFWATCH_EVENT_TYPE_LIMIT = 0x7fff /* no type: it leaves the enum room to grow */
};

/* One recording. A process that calls exec has one for each program. */
struct selfwatch_process {
    size_t index; /* 0, 1, 2... in the order of their first events */
    const char *path;
    uint32_t pid, parent_pid, uid; /* 0, and the texts empty, if the recording's start is damaged */
    const char *program, *executable, *host;
    const char *command_line; /* the arguments, with a space between them */
    size_t argument_count;
    const char *const *arguments;
    uint64_t started_ns, realtime_ns; /* when watching began; the second counts from 1970 */
    uint64_t interval_ns;
    bool is_root;  /* the run began with it */
    bool forked;   /* it began with fork, not exec */
    bool attached; /* it was examined from outside */
};

struct selfwatch_stack {
    uint32_t id; /* within its process; the same frames can come again under another */
    bool cut;    /* the outer frames are missing */
    size_t depth;
    const uint64_t *frames; /* innermost first */
};

/* A frame is a module's id and an address in its ELF file, within the instruction to look up. */
#define SELFWATCH_FRAME_MODULE(frame) ((uint32_t)((frame) >> 48))
#define SELFWATCH_FRAME_ADDRESS(frame) ((frame)&UINT64_C(0xffffffffffff))
#define SELFWATCH_MODULE_NONE 0U        /* the address is a run-time one, as of generated code */
#define SELFWATCH_MODULE_KERNEL 0xffffU /* the whole frame is a kernel address */

struct selfwatch_module {
    uint32_t id;
    const char *path, *name;
    const char *build_id;      /* in hex; empty if it has none */
    uint64_t start, end, bias; /* run-time address = ELF address + bias */
};

struct selfwatch_end_event {
    /* "exit", "signal", "exec", "agent_off", "detached", "running" (the recording still grows) or "unknown"
     * (it stops with no end record, as after SIGKILL) */
    const char *how;
    int status; /* the exit status or the signal */
};

/* Something that is not among the events. */
struct selfwatch_loss_event {
    /* Of the file: "damaged_bytes", "cut_bytes", "trimmed_records", "missing_records", "unknown_records",
     * "missing_calls", "missing_stacks", "unread_files".
     * Of the agent: "lost_samples", "lost_stacks", "lost_records", "lost_io_calls", "lost_lock_waits",
     * "lost_meter_updates". */
    const char *kind;
    uint64_t count;
    const char *text; /* what the count counts, or why the file was not read */
};

struct selfwatch_note_event {
    const char *kind; /* "info", "bad_setting", "feature_off" or "agent_off" */
    const char *text;
};

struct selfwatch_counter_value {
    const char *name;
    const char *kind; /* "counter" (a total since the process began), "gauge" or "span" */
    const char *unit; /* "count", "bytes" or "nanoseconds"; empty for the program's counters and gauges */
    bool is_own;      /* the program's own, from selfwatch.h */
    bool is_estimate;
    double value;                    /* for a span, how many have ended */
    uint64_t exact;                  /* the same; 0 for the program's gauges, which need not be whole */
    uint64_t total_ns, worst_ns;     /* of a span, since the process began */
    uint64_t p50_ns, p90_ns, p99_ns; /* likewise, but estimates */
};

struct selfwatch_counters_event {
    size_t count;
    const struct selfwatch_counter_value *const *values;
};

struct selfwatch_sample_event {
    const char *event; /* "cpu", "alloc", "wall", "page-faults"... as --profile names it */
    const char *unit;  /* of the weight: "count", "bytes" or "nanoseconds" */
    uint64_t weight;   /* what the sample stands for, so weights add up whatever the sampling rate */
    double count;      /* how many blocks, waits or calls that is; 0 if it is not known */
    const char *label; /* such as "running" or "blocked" for "wall"; or empty */
};

struct selfwatch_thread_event {
    const char *name; /* may be empty */
};

/* `count` pauses, of `length_ns` together, within `span_ns` of the event's time. */
struct selfwatch_pause_event {
    const char *cause; /* "stop", "throttled", "cpu_wait", "fork", "program"... */
    uint64_t length_ns, span_ns;
    uint32_t count;
    const char *label; /* what the program called it; or empty */
};

/* An incident has one for each capture, one when it stops, and one when its severity changes. */
struct selfwatch_incident_event {
    uint32_t number;     /* from 1 within its process */
    const char *kind;    /* "cpu", "leak", "deadlock"... */
    const char *status;  /* "ongoing", "ended" or "levelled-off" */
    const char *rule;    /* the name of its [rule NAME], or empty */
    const char *counter; /* what tripped it, or empty */
    double value, threshold;
    uint64_t began_ns, tripped_ns, captured_ns;
    /* Since version 2: */
    const char *severity; /* "problem" or "notice" */
    const char *notice;   /* why it is a notice: "batch-job", "slow-reader"...; or empty */
    bool reclassified;    /* nothing else has changed since its previous event */
};

/* The thread left its CPU, at the event's stack. */
struct selfwatch_switch_event {
    uint64_t count; /* how many switches the event stands for */
};

/* An I/O call or a lock wait. The event's time is its entry, or its exit for the two types of exit. */
struct selfwatch_call_event {
    const char *name; /* "read", "openat", "fsync"...; or "mutex", "write_lock"... */
    bool is_lock;
    bool entered_earlier;       /* `entry_ns` is only when the call was first seen */
    uint32_t serial;            /* with the tid, this tells which halves belong together */
    uint64_t entry_ns, exit_ns; /* 0 for a half that is missing */
    int64_t result;             /* with an exit: what it returned, or minus its error number */
    int fd;                     /* I/O: the descriptor; or -1 */
    uint64_t bytes;             /* I/O: how many were asked for; or 0 */
    const char *target;         /* I/O: the path or peer; or empty */
    uint64_t lock;              /* its address, in the form of a frame */
    uint32_t holder;            /* the tid that held it as the wait began; or 0 */
    /* UNPAIRED_ENTRY: "blocked" (as the recording ended), "outlasted" (the capture), "left" (by cancellation
     * or longjmp) or "lost" (its exit may be among the losses). Otherwise empty. */
    const char *reason;
    uint64_t last_seen_ns; /* UNPAIRED_ENTRY: when that was so */
};

/* A streamed event lasts until its callback returns, and its process until that one's END has been delivered.
 * Once anything is kept, or a second pass asked for, processes last until the reader is closed. */
struct selfwatch_event {
    enum selfwatch_event_type type;
    uint32_t tid;     /* 0 if it is not about one thread */
    uint64_t time_ns; /* events are only roughly in order of time */
    const struct selfwatch_process *process;
    const struct selfwatch_stack *stack; /* or NULL */
    __extension__ union {
        const void *detail;
        const struct selfwatch_end_event *end;
        const struct selfwatch_loss_event *loss;
        const struct selfwatch_note_event *note;
        const struct selfwatch_counters_event *counters;
        const struct selfwatch_sample_event *sample;
        const struct selfwatch_thread_event *thread; /* the four THREAD types */
        const struct selfwatch_module *module;
        const struct selfwatch_pause_event *pause;
        const struct selfwatch_incident_event *incident;
        const struct selfwatch_switch_event *context_switch;
        const struct selfwatch_call_event *call; /* from IO_CALL to CALL_EXIT */
    };
};

/* What functions that return an int return. Failures are negative. */
enum {
    SELFWATCH_READER_OK = 0,
    SELFWATCH_READER_CANCELLED = 1,
    SELFWATCH_READER_UNREADABLE = -1, /* the input gave not one record */
    SELFWATCH_READER_NO_MEMORY = -2,
    SELFWATCH_READER_MISUSE = -3 /* an unknown type, or a request after processing began */
};

struct selfwatch_reader;

unsigned selfwatch_reader_version(void);
/* "io_call", as `selfwatch events` spells it. NULL past the last type. */
const char *selfwatch_reader_type_name(enum selfwatch_event_type type);

/* `input` is a recording or an output directory. Nothing is read yet. Returns NULL if memory runs out, and
 * every function takes that NULL, so one check of selfwatch_reader_process is enough. */
struct selfwatch_reader *selfwatch_reader_open(const char *input);
/* Not from a callback. */
void selfwatch_reader_close(struct selfwatch_reader *reader);

/* Requests. If one fails, so does selfwatch_reader_process. */

/* A callback returns 0 to go on, and anything else to cancel. It must not throw or jump out. */
typedef int selfwatch_event_callback(const struct selfwatch_event *event, void *context);
typedef int selfwatch_idle_callback(void *context);

/* Streams a type. It can have several callbacks, which are called in the order given. */
int selfwatch_reader_on(struct selfwatch_reader *reader, enum selfwatch_event_type type,
                        selfwatch_event_callback *callback, void *context);
/* Streams it in a second pass, by when all threads, modules and kept events are at hand. */
int selfwatch_reader_on_second_pass(struct selfwatch_reader *reader, enum selfwatch_event_type type,
                                    selfwatch_event_callback *callback, void *context);
/* Buffers a type. Its events and their stacks last until the reader is closed. */
int selfwatch_reader_keep(struct selfwatch_reader *reader, enum selfwatch_event_type type);
/* Reads on until the writers have ended. `idle`, which may be NULL, is called before each short wait. */
int selfwatch_reader_follow(struct selfwatch_reader *reader, selfwatch_idle_callback *idle, void *context);
/* Looks for symbols anywhere under this folder too. */
int selfwatch_reader_add_debug_dir(struct selfwatch_reader *reader, const char *folder);

/* Reads the input, once. Damage is no failure: see selfwatch_reader_lost. */
int selfwatch_reader_process(struct selfwatch_reader *reader);
/* Makes that return soon. Safe in any thread, and in a signal handler. */
void selfwatch_reader_cancel(struct selfwatch_reader *reader);
/* A sentence about the failure; empty if there was none. */
const char *selfwatch_reader_error(const struct selfwatch_reader *reader);
/* The sum so far of one kind of loss, or of all for NULL, whether or not LOSS events were asked for. */
uint64_t selfwatch_reader_lost(const struct selfwatch_reader *reader, const char *kind);

/* The kept events of a type, or of all, in the order in which they were read. NULL past the last. */
size_t selfwatch_reader_count(const struct selfwatch_reader *reader, enum selfwatch_event_type type);
const struct selfwatch_event *selfwatch_reader_event(const struct selfwatch_reader *reader,
                                                     enum selfwatch_event_type type, size_t index);

/* Look-ups. Each returns NULL for what is not known. */

/* In a COUNTERS event. */
const struct selfwatch_counter_value *selfwatch_reader_counter(const struct selfwatch_event *event,
                                                               const char *name);

/* One life of a tid. */
struct selfwatch_thread_info {
    uint32_t tid;
    bool found;                    /* it was already running when recording began */
    const char *name;              /* its last */
    uint64_t started_ns, ended_ns; /* the second is 0 if no end was recorded */
};

/* Threads are gathered if a THREAD type is kept or a second pass asked for. */
const struct selfwatch_thread_info *selfwatch_reader_thread(const struct selfwatch_process *process,
                                                            uint32_t tid, uint64_t time_ns);
const struct selfwatch_thread_info *selfwatch_reader_thread_at(const struct selfwatch_process *process,
                                                               size_t index);
/* Modules always are. Only those that a frame lies in are recorded. */
const struct selfwatch_module *selfwatch_reader_module(const struct selfwatch_process *process, uint32_t id);
const struct selfwatch_module *selfwatch_reader_module_at(const struct selfwatch_process *process,
                                                          size_t index);

/* It lasts until the reader is closed. */
struct selfwatch_location {
    const char *function; /* without a symbol, "MODULE+0xSTART", "[generated]", "[kernel]" or "[unknown]" */
    const char *module;
    const char *file;                              /* as the compiler saw it; or NULL */
    unsigned line;                                 /* or 0 */
    bool named;                                    /* `function` is a real name */
    const struct selfwatch_location *inlined_into; /* or NULL */
};

#define SELFWATCH_RESOLVE_LINES 1U /* also files, lines and inlined calls, which takes loading DWARF */

/* Names a frame, opening its module's file at first need. NULL only once memory has run out. */
const struct selfwatch_location *selfwatch_reader_resolve(const struct selfwatch_process *process,
                                                          uint64_t frame, unsigned flags);
/* The variable that holds a call's `lock`, such as "ledger_lock" or "bank+0x28". */
const char *selfwatch_reader_variable(const struct selfwatch_process *process, uint64_t lock);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
