/* What the processes of one run share with each other and with the reporter. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

/* Set by the launcher, or else by the first agent of a process tree: "PID:FILTERS:ID:SECRET:DIRECTORY".
 *   PID        the program that the run began with
 *   FILTERS    its seccomp filters at the start; a process that starts under more is not watched.
 *              SW_RUN_HARSH_FILTER replaces the next colon once a filter may not spare the agent
 *   ID         16 hex digits that name the tally and the socket; zeros when there is no launcher
 *   SECRET     16 hex digits that admit a process to the socket
 *   DIRECTORY  the output directory, absolute; recordings are DIRECTORY/recordings/PROGRAM-PID[-N].swr */
#define SW_RUN_VARIABLE "SELFWATCH_RUN"
#define SW_RUN_HARSH_FILTER '!'
#define SW_RUN_ID_DIGITS 16
#define SW_RECORDINGS_FOLDER "recordings"
#define SW_WATCHER_NAME "selfwatch" /* of the agent's thread */

/* The tally is a file in shared memory that the launcher makes, if it can. Every watched process maps it
 * with flock(LOCK_SH) held. The mapping keeps the lock and fork copies the mapping, so the reporter can lock
 * it exclusively only when no watched process is left, or for the moment that the last one is in exec. */
#define SW_TALLY_PREFIX "selfwatch-run-" /* then ID */
#define SW_MAX_UNSAVED 8U
struct sw_tally {
    _Atomic uint64_t images;       /* times the agent started, after exec or fork */
    _Atomic uint64_t children;     /* forks, spawns and execs begun; while 0, nothing outlives the program */
    _Atomic uint64_t brief;        /* children that ended too soon to need a recording */
    _Atomic uint64_t unrecordable; /* processes that needed a recording and could not open one */
    _Atomic uint64_t sandboxed;    /* processes not watched because they started under a new seccomp filter */
    _Atomic uint64_t lost_records; /* records that any process could not write */
    _Atomic uint64_t last_error;   /* errno of the latest failure to open or write a recording */
    _Atomic uint64_t cramped;      /* processes not watched for lack of address space */
    _Atomic uint64_t threadless;   /* processes not watched because they could not start a thread */
    _Atomic uint64_t foreign;      /* programs started without the agent, which they could not have loaded */
    _Atomic uint64_t metered;      /* children that would have been brief, but had used meters */
    _Atomic uint64_t call_bytes;   /* what CALLS records take of the disk */
    _Atomic uint64_t lost_calls;   /* of brief processes, for whose recordings that left no room */
    _Atomic uint64_t traced;       /* processes left alone because they asked their parent to trace them */
    _Atomic uint64_t emulated;     /* processes not watched because an emulator stands in for the kernel */
    _Atomic uint64_t old_glibc;    /* processes not watched because their glibc is too old */
    _Atomic uint64_t unfinished;   /* processes that ended before their watcher had written all it had */
    _Atomic uint64_t unsaved;      /* problems whose INCIDENT records the disk refused */
    _Atomic uint64_t first_unsaved[SW_MAX_UNSAVED]; /* of those, each a pid above 32 bits of kind; or 0 */
    uint64_t reserved[6];
};
/* So many `metered` children get a recording all the same. A server may fork for every request. */
#define SW_MAX_METERED_BRIEF 200U

/* A process that cannot create its recording (it changed user or root) asks the reporter for one, on an
 * abstract SOCK_SEQPACKET socket. The answer is one byte, with a new empty file, open for reading and
 * writing, attached as SCM_RIGHTS. */
#define SW_SOCKET_PREFIX "selfwatch-" /* a NUL, this, then ID, with no NUL after it */
struct sw_recording_request {
    char secret[SW_RUN_ID_DIGITS];
    char program[64];
    uint32_t pid, reserved;
};
