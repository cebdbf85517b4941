/* Single I/O calls and lock waits, recorded while `io` or `lock` is profiled or captured.
 *
 * A row describes a whole call, and most calls have just one, in the phase RETURNED. A call that lasts is
 * first written as BLOCKED. To pair rows, keep each BLOCKED one under its (tid, serial):
 * - Another BLOCKED row with that key is the same call, written again in case a trim took the first.
 * - A row with that key in any other phase closes it and replaces it, but for a `stack` or `target` of 0.
 * - One that nothing closes was still blocked when the recording ended: an entry with no exit.
 * LEFT and OUTLASTED rows are entries with no exit too, whether or not a BLOCKED row came before. A RETURNED
 * row whose `entry_ns` is 0 is an exit with no entry.
 *
 * A thread's RETURNED rows are in the order of their exits. A call that a signal handler made within another
 * therefore comes first, and lies inside the other's times. */
#pragma once
#include <stdint.h>

/* Rows are only ever appended. Variants such as pread64, __read_chk and accept4 count as the plain call. */
// clang-format off
#define SW_CALL_FUNCTIONS(X) /* id, name */ \
    X(READ, read)     X(PREAD, pread)       X(READV, readv)     X(PREADV, preadv) \
    X(RECV, recv)     X(RECVFROM, recvfrom) X(RECVMSG, recvmsg) \
    X(WRITE, write)   X(PWRITE, pwrite)     X(WRITEV, writev)   X(PWRITEV, pwritev) \
    X(SEND, send)     X(SENDTO, sendto)     X(SENDMSG, sendmsg) X(SENDFILE, sendfile) \
    X(OPEN, open)     X(OPENAT, openat)     X(CREAT, creat)     X(CLOSE, close) \
    X(FSYNC, fsync)   X(FDATASYNC, fdatasync) \
    X(CONNECT, connect) X(ACCEPT, accept)
// clang-format on

#define SW_FUNCTION_ID(id, name) SW_FUNCTION_##id,
enum sw_call_function { SW_FUNCTION_UNKNOWN, SW_CALL_FUNCTIONS(SW_FUNCTION_ID) SW_FUNCTION_COUNT };

enum sw_call_phase {
    SW_CALL_RETURNED,
    SW_CALL_BLOCKED,   /* it had not returned by `exit_ns` */
    SW_CALL_LEFT,      /* it was over by `exit_ns`, with no return seen: cancellation or longjmp, as a rule */
    SW_CALL_OUTLASTED, /* it was still blocked when the capture ended, at `exit_ns` */
};

/* CALLS. There may be no rows, only a loss to tell of. The totals let a reader see what trimming took. */
struct sw_calls_head {
    uint64_t lost_io_calls, lost_lock_waits; /* not recorded, since the previous CALLS */
    uint64_t lost_before, calls_before;      /* in all previous CALLS; the second leaves out BLOCKED rows */
};

struct sw_call_row {
    uint32_t stack, tid;
    uint64_t entry_ns, exit_ns;
    uint64_t object; /* a lock, encoded like a frame; or the descriptor as an int64_t, which is -1 for open */
    uint64_t bytes;  /* asked for; 0 if that is not known */
    int64_t result;  /* RETURNED only: what the call returned, or minus its error number */
    uint32_t serial;
    uint32_t target;   /* I/O: 1 more than the offset of its name in CALL_TARGETS; 0 if it is not known */
    uint32_t holder;   /* locks: the tid that held it as the wait began; 0 if that is not known */
    uint8_t wait_kind; /* enum sw_wait_kind; SW_IS_LOCK_WAIT tells locks from I/O */
    uint8_t function;  /* enum sw_call_function; unknown for locks */
    uint8_t phase, flags;
};
#define SW_CALL_ENTERED_EARLIER 1U /* `entry_ns` is only when the call was first seen */

/* CALL_TARGETS. Text: paths and peers, each NUL-terminated. They serve only the CALLS record whose sequence
 * is one higher. */
