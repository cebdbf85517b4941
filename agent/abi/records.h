/* The one table of record kinds, and what each holds. Kinds and fields are only ever appended.
 * A record comes after the MODULE and STACK records that it refers to. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "agent/abi/calls.h"
#include "agent/abi/meters.h"
#include "agent/abi/pauses.h"
#include "agent/abi/recording.h"
#include "agent/abi/rules.h"

struct sw_no_head {
    uint64_t unused[0];
};

/* PROCESS, the first record. Text: program name, executable, host name, then each argument, all
 * NUL-terminated. The header's time is when watching began. */
struct sw_process_head {
    uint32_t pid, parent_pid, uid, flags;
    uint64_t realtime_ns; /* the wall clock at the header's time */
    uint64_t interval_ns;
    uint64_t start_ticks; /* the kernel's start time of the process, which exec keeps; 0 if unknown */
};
#define SW_PROCESS_ROOT 1U            /* the program that the run began with */
#define SW_PROCESS_BLACK_BOX 4U       /* an end that leaves no record is to be reported as a crash */
#define SW_PROCESS_LEAVES_SILENTLY 8U /* but its runtime exits by raw system calls */
#define SW_PROCESS_NO_SOURCES 0x200U  /* its source lines are to stay out of reports */
#define SW_PROCESS_ATTACHED 0x100U    /* examined from outside, with no agent in it */
#define SW_PROCESS_FORKED 2U          /* began with fork, not exec */

/* MODULE. Text: the path, or "[vdso]". A module keeps its id after it is unloaded. */
struct sw_module_head {
    uint32_t id, build_id_size;
    uint64_t start, end, bias;         /* run-time address = ELF address + bias */
    uint64_t file_size, file_mtime_ns; /* identify a file that has no build id; 0 if unknown */
    uint8_t build_id[32];
};

/* STACK. Rows: frames, innermost first, none of them the agent's. Ids rise from 1; 0 is "no stack".
 * The same frames may be written again under a new id. */
struct sw_stack_head {
    uint32_t id, flags;
};
#define SW_STACK_CUT 1U /* the outer frames are missing */
#define SW_STACK_MAX_FRAMES 512U

/* A frame is a module id above a 48-bit ELF address in that module. Return addresses are stored less one,
 * so every frame lies inside the instruction to look up. */
#define SW_MODULE_NONE 0U        /* generated code: the address is a run-time one */
#define SW_MODULE_KERNEL 0xffffU /* the whole frame is a kernel address */
#define SW_FRAME(module, address) ((uint64_t)(module) << 48 | ((uint64_t)(address)&0xffffffffffffULL))
#define SW_FRAME_MODULE(frame) ((uint32_t)((frame) >> 48))
#define SW_FRAME_ADDRESS(frame) ((frame)&0xffffffffffffULL)

/* THREADS. Written when the watcher notices; a thread too brief to be noticed or sampled has no row. */
enum sw_thread_change { SW_THREAD_STARTED, SW_THREAD_FOUND, SW_THREAD_RENAMED, SW_THREAD_ENDED };
#define SW_THREAD_NAME_SIZE 16
struct sw_thread_row {
    uint64_t time_ns;
    uint32_t tid, change;
    char name[SW_THREAD_NAME_SIZE];
};

/* COUNTERS, one an interval and one at the end. Bytes: a varint for each counter, in table order. */

/* SAMPLES of one event. Weights are in the event's unit and add up without regard to the sampling rate.
 * Rows are only roughly in time order. CPU rows end before `object`. An alloc or lock row with tid 0 is of
 * threads that the agent had no room to keep apart. */
struct sw_samples_head {
    uint32_t event, reserved;
};
struct sw_sample_row {
    uint64_t time_ns, weight;
    uint32_t stack, tid;
    uint64_t object; /* alloc: the blocks' mean size */
    float count;     /* alloc: how many blocks; alloc and lock rows are sums since the last such row */
    uint32_t flags;
};

/* Bytes of resident memory. What the parts leave over is unexplained. */
struct sw_resident_parts {
    uint64_t allocator; /* all that it holds, live or not */
    uint64_t live;      /* an estimate, less the untouched pages of large blocks */
    uint64_t mappings, stacks, files, agent;
    uint32_t incomplete, reserved; /* there was too much to weigh */
};

/* HEAP, a snapshot of live memory by stack. An incident's are numbered from 1, and a later capture of the
 * same incident starts from 1 again. The others (number 0) are written when the heap has changed, and at
 * exit. Several rows may have the same frames. */
struct sw_heap_head {
    uint32_t number, flags;
    uint64_t sample_bytes; /* mean gap between samples; 0 when every block is recorded */
    uint64_t resident_bytes;
    uint64_t limit_bytes, limited_bytes; /* the limit in force, or 0; and what counts against it */
    struct sw_resident_parts parts;
};
#define SW_HEAP_AT_EXIT 1U
#define SW_HEAP_DIVIDED 0x100U /* `parts` is filled in */
struct sw_heap_row {
    uint32_t stack, samples;
    uint64_t bytes, blocks; /* estimates, unless every block is recorded */
    double variance;        /* of `bytes` */
    double new_variance;    /* the part of it from blocks allocated since the incident's previous snapshot */
    uint64_t usual_size;    /* median block size, weighted by bytes */
    uint64_t median_age_ns, oldest_age_ns;
    uint32_t source, reserved;
};
enum sw_memory_source { SW_FROM_MALLOC, SW_FROM_MMAP, SW_FROM_BRK };

/* ALLOC_SITES: what each stack allocated during a capture. PEAK: what each held when the heap was largest so
 * far, which is known only when every block is recorded. Several rows may have the same frames. */
struct sw_sites_head {
    uint64_t sample_bytes; /* as for HEAP */
    uint64_t peak_bytes;   /* PEAK only */
};
struct sw_site_row {
    uint32_t stack, reserved;
    uint64_t bytes, blocks;
    uint64_t short_lived_bytes, short_lived_blocks; /* ALLOC_SITES only: freed within SW_SHORT_LIFE_NS */
};
#define SW_SHORT_LIFE_NS 100000000ULL

/* INCIDENT. Evidence comes first, tagged with the incident's number; then CAPTURED says that it is complete
 * and a report is due. Evidence that no CAPTURED follows was a suspicion that did not hold. A problem that
 * outlasts the cooldown is captured again under its number, and the newer evidence replaces the older.
 * Every phase carries the severity as it then stands; RECLASSIFIED changes nothing else. */
enum sw_incident_phase { SW_PHASE_CAPTURED, SW_PHASE_ENDED, SW_PHASE_LEVELLED_OFF, SW_PHASE_RECLASSIFIED };
struct sw_incident_head {
    uint16_t kind, phase;
    uint16_t counter; /* what tripped the rule, or SW_COUNTER_NONE */
    uint16_t flags;
    double value, threshold; /* in the counter's unit; per second for a total */
    uint64_t began_ns;       /* when the problem began, as far as the counters show */
    uint64_t tripped_ns;     /* when this capture began */
    uint64_t captured_ns;    /* when it ended */
    uint32_t notice;         /* enum sw_notice; 0 for a problem */
    uint32_t new_function;   /* beside an earlier incident: a one-frame stack, of what sets this one apart */
};
#define SW_INCIDENT_CUT_SHORT 1U  /* the program ended during the capture */
#define SW_INCIDENT_BY_PERF 2U    /* perf events took samples, not only thread timers */
#define SW_INCIDENT_PASSED 0x100U /* what tripped a rule was over before its capture began */

/* THREAD_STATES: what threads were doing at one moment. */
enum sw_wait_kind {
    SW_WAIT_NONE,
    SW_WAIT_MUTEX,
    SW_WAIT_READ_LOCK,
    SW_WAIT_WRITE_LOCK,
    SW_WAIT_SPIN_LOCK,
    SW_WAIT_ONCE,            /* held by the thread that runs its routine */
    SW_WAIT_TIMED_LOCK,      /* any lock, with a timeout */
    SW_WAIT_CONDITION,       /* the object is its mutex, without which it cannot return */
    SW_WAIT_TIMED_CONDITION, /* likewise */
    SW_WAIT_JOIN,            /* this and the next two have no timeout */
    SW_WAIT_SEMAPHORE,
    SW_WAIT_BARRIER,
    SW_WAIT_READ,
    SW_WAIT_WRITE,
    SW_WAIT_OPEN,
    SW_WAIT_CLOSE,
    SW_WAIT_SYNC,
    SW_WAIT_CONNECT,
    SW_WAIT_ACCEPT,
    SW_WAIT_POLL,
};
#define SW_IS_LOCK_WAIT(kind) ((kind) >= SW_WAIT_MUTEX && (kind) <= SW_WAIT_TIMED_LOCK)
#define SW_WANTS_AN_OBJECT(kind) \
    (SW_IS_LOCK_WAIT(kind) || ((kind) >= SW_WAIT_JOIN && (kind) <= SW_WAIT_BARRIER))
enum sw_thread_role {
    SW_ROLE_BYSTANDER,
    SW_ROLE_CULPRIT, /* part of the problem */
    SW_ROLE_BLOCKED, /* waits, directly or not, for a culprit */
};
struct sw_thread_state_row {
    uint32_t stack, tid;
    char name[SW_THREAD_NAME_SIZE];
    uint8_t role, wait_kind;
    uint16_t flags;
    uint32_t owner;  /* the tid it waits for, or 0 */
    uint64_t object; /* the lock it waits for, encoded like a frame so that a static one has a name */
    uint64_t waited_ns;
    uint64_t cpu_ns; /* cpu incidents: CPU time used during the capture */
};
#define SW_STATE_WAITED_AT_LEAST 1U /* the wait began before it was first seen */
/* A thread that is gone is listed for what it held. Its tid may since have become another's. */
#define SW_STATE_ENDED 0x100U
#define SW_STATE_LOST_IN_FORK 0x200U
#define SW_STATE_OWNER_GONE 0x400U  /* `owner` is one of those */
#define SW_STATE_ALL_WAITING 0x800U /* every thread waits with no timeout */
/* In a dump of all threads. Neither is set where the kernel hides the state. */
#define SW_STATE_SEEN_RUNNING 0x4000U
#define SW_STATE_SEEN_BLOCKED 0x8000U

/* LOOP: the event loop that has stalled. One row: its thread, with the stack of its poll. The THREAD_STATES
 * after it says where and for how long that thread was seen blocked instead. */
struct sw_loop_head {
    uint64_t turns;
};

/* HEARTBEAT: the one that was missed. The first row is the thread that beat last. Each further one is a place
 * where it was seen blocked, with an estimate of for how long. */
#define SW_HEARTBEAT_NAME_SIZE 64
struct sw_heartbeat_head {
    uint64_t deadline_ns;
    char name[SW_HEARTBEAT_NAME_SIZE];
};

/* HELD_LOCKS: the locks held by the threads of the THREAD_STATES before it, each thread's oldest first. */
struct sw_held_lock_row {
    uint32_t stack; /* where it was taken; 0 if that is not known */
    uint32_t tid;
    uint64_t object;
    uint8_t wait_kind; /* what sort of lock, and how it is held */
    uint8_t flags;
    uint16_t reserved[3];
};
/* A thread that locks very often records only the direct caller of the lock function. */
#define SW_HELD_CALLER_ONLY 1U
/* Only the direct caller was recorded. The stack is the one seen on an earlier call from there, at the same
 * depth, in a function that the thread is still in. */
#define SW_HELD_REBUILT 2U
#define SW_HELD_BY_GONE 4U /* `tid` is that of a thread that is gone */

/* PILE: descriptors or threads, counted by the stack that made them and by what they are. */
struct sw_pile_head {
    uint64_t count, count_before; /* now, and `span_ns` ago */
    uint64_t limit;               /* 0 for none */
    uint64_t span_ns;             /* of the growth; 0 if none was seen */
    uint64_t gap_ns;              /* since the rows' `earlier`; 0 if that was not counted */
};
#define SW_PILE_LABEL_SIZE 192
struct sw_pile_row {
    uint32_t stack, flags;
    uint32_t count, recent; /* of these, made within the span or at a time not known */
    uint32_t earlier, reserved;
    uint64_t start; /* a thread's start function, as a frame */
    uint64_t oldest_age_ns;
    char label[SW_PILE_LABEL_SIZE]; /* a target or a thread's name; a final '*' stands for several endings */
};
#define SW_PILE_UNJOINED 1U /* threads that have ended */
#define SW_PILE_UNTRACED 2U /* descriptors below SW_FIRST_TRACED_DESCRIPTOR */
#define SW_FIRST_TRACED_DESCRIPTOR 16

/* IO_CALL: the slowest call from one place. Its thread, stack and time are in the THREAD_STATES before it. */
#define SW_IO_TARGET_SIZE 256
struct sw_io_call_head {
    uint16_t wait_kind, flags;
    int32_t fd;               /* -1 for open */
    uint64_t bytes, total_ns; /* 0 bytes if not known; the time of all the slow calls */
    uint32_t calls, reserved;
    char target[SW_IO_TARGET_SIZE];
    char reader[24]; /* with SW_IO_UNREAD: the parent's name, if the pipe is its to read and it sleeps */
};
#define SW_IO_STILL_BLOCKED 1U
#define SW_IO_UNREAD 2U /* a write that hung, because its reader took nothing */

/* WAIT_TARGETS: what the threads of a stall or a dump were blocked reading from or writing to. */
struct sw_wait_target_row {
    uint32_t tid, wait_kind;
    int32_t fd;
    uint32_t reserved;
    char target[SW_IO_TARGET_SIZE];
};

/* IO_TARGETS: reads, writes and syncs so far, by what their descriptors point at. Times are estimated from
 * the calls that were timed. */
#define SW_IO_LATENCIES 28U
#define SW_IO_MIN_LATENCY 250U
struct sw_io_target_row {
    uint64_t calls, read_bytes, write_bytes, timed_calls;
    uint64_t total_ns, busy_ns, slowest_ns; /* busy: not waiting for input */
    uint64_t latencies[SW_IO_LATENCIES];    /* calls that took less than SW_IO_MIN_LATENCY << i nanoseconds */
    uint32_t flags, reserved;
    char name[SW_IO_TARGET_SIZE]; /* empty for all the others */
};
#define SW_IO_TARGET_LATE 1U /* its first calls may be among the others' */

/* NOTE: something the user should be told. Text: one sentence, without a full stop. */
enum sw_note_kind {
    SW_NOTE_INFO,
    SW_NOTE_BAD_SETTING,
    SW_NOTE_FEATURE_OFF,
    SW_NOTE_AGENT_OFF, /* nothing more will be recorded, though the program goes on */
};
struct sw_note_head {
    uint32_t kind, reserved;
};

/* END. One that further records follow was an exec that failed. A recording that stops with neither END nor
 * SW_NOTE_AGENT_OFF belongs to a process that was killed, or left by a raw system call. */
enum sw_end_kind { SW_END_EXIT, SW_END_EXEC, SW_END_SIGNAL, SW_END_DETACHED };
struct sw_end_head {
    uint32_t kind;
    int32_t status; /* the exit status, or the signal */
};

/* FAULT: the signal that the process is dying of. One row: the thread that it struck. */
struct sw_fault_head {
    int32_t signal, code; /* as in siginfo_t */
    uint32_t sender;      /* the pid of another process that sent it, or 0 */
    uint32_t flags;
    uint64_t address;
};
#define SW_FAULT_HAS_ADDRESS 1U
#define SW_FAULT_WRITE 2U
#define SW_FAULT_JUMP 4U /* to the address; the stack begins with the function that made the call */
#define SW_FAULT_STACK_OVERFLOW 8U
#define SW_FAULT_RAISED_AGAIN \
    16U /* by the program's own handler; the rest is about the fault that it handled */

/* LAST_WORDS: the reason that was given for an abort. */
enum sw_words_source { SW_WORDS_OF_LIBC, SW_WORDS_OF_EXCEPTION, SW_WORDS_OF_PANIC };
struct sw_last_words_head {
    uint32_t source, reserved;
    char type[256]; /* of an exception, mangled */
    char text[512]; /* of a panic: what Rust printed after "panicked at " */
};

/* KIN: with whom the process may be killed, written when that changes. */
struct sw_kin_head {
    uint32_t parent, group;
    uint32_t pid_namespace; /* its inode, or 0 */
    uint32_t parent_death_signal;
};

/* OOM_KILLS: how many processes of its memory cgroup the OOM killer has ended, written when that changes.
 * Text: the file in which a reader on the same machine finds whether there has been another. */
struct sw_oom_kills_head {
    uint64_t kills, inode;
};

/* SUPPRESS, for each kind of incident that has the setting. Text: its patterns. */
struct sw_suppress_head {
    uint32_t kind, reserved;
};

/* CONTENTION: sums over a capture. Several rows may be about the same lock and stack. */
enum sw_lock_fact {
    SW_LOCK_WAITED, /* waits of about one length; `detail` is an enum sw_wait_kind */
    SW_LOCK_HELD,   /* waiting charged to a holder, whose stack is that of the release or of the capture's end
                     */
    SW_LOCK_SEEN,   /* an estimate of the waiting during which the holder did `detail` */
    SW_LOCK_TAKEN,  /* where the holder of the row before took the lock */
};
enum sw_holder_activity {
    SW_HOLDER_RUNS,
    SW_HOLDER_SLEEPS,
    SW_HOLDER_DOES_IO,
    SW_HOLDER_AWAITS_INPUT,
    SW_HOLDER_AWAITS_LOCK,
    SW_HOLDER_AWAITS_THREAD,
    SW_HOLDER_IS_BLOCKED,
    SW_HOLDER_EXCUSED, /* the waiters are idle or deadlocked */
};
struct sw_contention_row {
    uint32_t stack;
    uint8_t what, detail;
    uint16_t flags;
    uint64_t object;
    uint64_t count; /* of waits, or of releases */
    uint64_t ns;    /* within the capture */
    uint64_t mean_ns, worst_ns;
};
#define SW_TAKEN_CALLER_ONLY 1U

/* EVENT_NAME, before the first samples of a named event. Text: the name. */
struct sw_event_name_head {
    uint32_t event, reserved;
};

/* BOOT, before the first kernel frame. Text: the boot id, which says whose addresses those are. */
#define SW_BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"

/* REQUEST: what a `manual` incident was asked for. Its samples are those of the event during the capture. */
struct sw_request_head {
    uint64_t ticket;
    uint32_t event, flags;
    char name[128]; /* as the user gave it */
};
#define SW_REQUEST_THREADS 1U   /* a dump of the threads, for which the event gave the running ones' stacks */
#define SW_REQUEST_WITHDRAWN 2U /* before its time was up */
#define SW_REQUEST_ALSO_WHOLE_RUN 4U /* the event was among those of --profile */
#define SW_REQUEST_BY_PROGRAM 8U     /* through selfwatch.h */

/* REGIONS: when threads were between the --begin and --end functions. A long stay comes in pieces. */
struct sw_region_row {
    uint64_t start_ns, end_ns;
    uint32_t tid, reserved;
};

/* LOCK_SAMPLES: estimates of the waits for locks that ended since the last such record, by the waiter's
 * stack. They are written whatever is profiled, and are no part of the `lock` profile. */
struct sw_lock_sample_row {
    uint32_t stack;
    float count;
    uint64_t ns;
};

/* SPIN: a thread that got nothing done, because a call kept failing or else its registers stood still. */
struct sw_spin_head {
    uint32_t tid;
    int32_t error;                /* the call's errno, or 0 */
    uint64_t call;                /* a frame in the function that made the system call, or 0 */
    uint64_t failures_a_second;   /* 0 if they were only sampled */
    uint64_t limit;               /* the resource limit that goes with the error; 0 for none */
    uint32_t wait_kind, reserved; /* of a call that a hook saw fail */
};

/* What trimming may remove first. */
enum sw_record_life {
    SW_KEEP_ALWAYS,
    SW_KEEP_IF_USED, /* while a kept record refers to it */
    SW_KEEP_RECENT,  /* goes oldest first, unless it is an incident's or lies close to one */
    SW_KEEP_IF_ROOM, /* goes before all else */
};

#define SW_NO_STACK (-1)
#define SW_STACK_IN(row) ((int)offsetof(struct row, stack))

// clang-format off
#define SW_RECORDS(X) /* id, name, head, row, life, where a row has a stack id */ \
    X(PROCESS,       process,       sw_process_head,  char,                       ALWAYS,  SW_NO_STACK) \
    X(MODULE,        module,        sw_module_head,   char,                       ALWAYS,  SW_NO_STACK) \
    X(STACK,         stack,         sw_stack_head,    uint64_t,                   IF_USED, SW_NO_STACK) \
    X(THREADS,       threads,       sw_no_head,       struct sw_thread_row,       RECENT,  SW_NO_STACK) \
    X(COUNTERS,      counters,      sw_no_head,       uint8_t,                    RECENT,  SW_NO_STACK) \
    X(SAMPLES,       samples,       sw_samples_head,  struct sw_sample_row,       RECENT,  SW_STACK_IN(sw_sample_row)) \
    X(HEAP,          heap,          sw_heap_head,     struct sw_heap_row,         RECENT,  SW_STACK_IN(sw_heap_row)) \
    X(INCIDENT,      incident,      sw_incident_head, char,                       RECENT,  SW_NO_STACK) \
    X(THREAD_STATES, thread_states, sw_no_head,       struct sw_thread_state_row, RECENT,  SW_STACK_IN(sw_thread_state_row)) \
    X(HELD_LOCKS,    held_locks,    sw_no_head,       struct sw_held_lock_row,    RECENT,  SW_STACK_IN(sw_held_lock_row)) \
    X(NOTE,          note,          sw_note_head,     char,                       ALWAYS,  SW_NO_STACK) \
    X(END,           end,           sw_end_head,      char,                       ALWAYS,  SW_NO_STACK) \
    X(FAULT,         fault,         sw_fault_head,    struct sw_thread_state_row, RECENT,  SW_STACK_IN(sw_thread_state_row)) \
    X(OOM_KILLS,     oom_kills,     sw_oom_kills_head, char,                      ALWAYS,  SW_NO_STACK) \
    X(PILE,          pile,          sw_pile_head,     struct sw_pile_row,         RECENT,  SW_STACK_IN(sw_pile_row)) \
    X(ALLOC_SITES,   alloc_sites,   sw_sites_head,    struct sw_site_row,         RECENT,  SW_STACK_IN(sw_site_row)) \
    X(PEAK,          peak,          sw_sites_head,    struct sw_site_row,         RECENT,  SW_STACK_IN(sw_site_row)) \
    X(SUPPRESS,      suppress,      sw_suppress_head, char,                       ALWAYS,  SW_NO_STACK) \
    X(CONTENTION,    contention,    sw_no_head,       struct sw_contention_row,   RECENT,  SW_STACK_IN(sw_contention_row)) \
    X(LOOP,          loop,          sw_loop_head,     struct sw_thread_state_row, RECENT,  SW_STACK_IN(sw_thread_state_row)) \
    X(PAUSES,        pauses,        sw_pauses_head,   struct sw_pause_row,        RECENT,  SW_STACK_IN(sw_pause_row)) \
    X(IO_CALL,       io_call,       sw_io_call_head,  char,                       RECENT,  SW_NO_STACK) \
    X(IO_TARGETS,    io_targets,    sw_no_head,       struct sw_io_target_row,    RECENT,  SW_NO_STACK) \
    X(EVENT_NAME,    event_name,    sw_event_name_head, char,                     ALWAYS,  SW_NO_STACK) \
    X(BOOT,          boot,          sw_no_head,       char,                       ALWAYS,  SW_NO_STACK) \
    X(REQUEST,       request,       sw_request_head,  char,                       RECENT,  SW_NO_STACK) \
    X(REGIONS,       regions,       sw_no_head,       struct sw_region_row,       RECENT,  SW_NO_STACK) \
    X(CALL_TARGETS,  call_targets,  sw_no_head,       char,                       IF_ROOM, SW_NO_STACK) \
    X(CALLS,         calls,         sw_calls_head,    struct sw_call_row,         IF_ROOM, SW_STACK_IN(sw_call_row)) \
    X(METER_NAMES,   meter_names,   sw_no_head,       struct sw_meter_name,       ALWAYS,  SW_NO_STACK) \
    X(METERS,        meters,        sw_meters_head,   uint8_t,                    RECENT,  SW_NO_STACK) \
    X(LOCK_SAMPLES,  lock_samples,  sw_no_head,       struct sw_lock_sample_row,  RECENT,  SW_STACK_IN(sw_lock_sample_row)) \
    X(RULE,          rule,          sw_rule_head,     char,                       ALWAYS,  SW_NO_STACK) \
    X(RULE_TRIPPED,  rule_tripped,  sw_rule_head,     char,                       RECENT,  SW_NO_STACK) \
    X(HEARTBEAT,     heartbeat,     sw_heartbeat_head, struct sw_thread_state_row, RECENT, SW_STACK_IN(sw_thread_state_row)) \
    X(SPIN,          spin,          sw_spin_head,     char,                       RECENT,  SW_NO_STACK) \
    X(LAST_WORDS,    last_words,    sw_last_words_head, char,                     RECENT,  SW_NO_STACK) \
    X(KIN,           kin,           sw_kin_head,      char,                       ALWAYS,  SW_NO_STACK) \
    X(WAIT_TARGETS,  wait_targets,  sw_no_head,       struct sw_wait_target_row,  RECENT,  SW_NO_STACK)
// clang-format on

#define SW_RECORD_ID(id, ...) SW_RECORD_##id,
enum sw_record_kind { SW_RECORDS(SW_RECORD_ID) SW_RECORD_COUNT };

struct sw_record_info {
    const char *name;
    uint16_t head_size, row_size;
    enum sw_record_life life;
    int stack_offset;
};

extern const struct sw_record_info sw_records[SW_RECORD_COUNT];
