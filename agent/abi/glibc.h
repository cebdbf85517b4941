/* The one table of what the agent assumes of glibc beyond its documented interface. The code and the probes
 * are in agent/core/glibc/; `doctor` reads the table too. Context: signal. */
#pragma once
#include <stdbool.h>

#include "agent/abi/records.h"

/* Releases are numbered as 2.N. */
#define SW_GLIBC_OLDEST 28U
#define SW_GLIBC_NEWEST 43U
#define SW_GLIBC_ANY (~0U) /* a probe alone decides */

// clang-format off
#define SW_ASSUMPTIONS(X) /* id, first and last release, kind of note, subject, what is lost without it */ \
    X(LOCK_FIELDS,     0U,              SW_GLIBC_ANY,    FEATURE_OFF, "fields of locks", \
      "deadlocks, lock order and contention cannot be reported, and waits for locks are not counted") \
    X(SINGLE_THREADED, SW_GLIBC_OLDEST, SW_GLIBC_NEWEST, FEATURE_OFF, "single-threaded flag", \
      "a program with one thread runs as if it had two: more slowly, and its fork in a signal handler can hang") \
    X(THREAD_COUNT,    SW_GLIBC_OLDEST, SW_GLIBC_NEWEST, INFO,        "count of threads", \
      "the single-threaded flag is left alone") \
    X(DIRECT_CALLS,    36U,             SW_GLIBC_NEWEST, INFO,        "single-threaded malloc, read and write", \
      "malloc, read and write are slower in a program with one thread") \
    X(SIGNAL_33,       0U,              SW_GLIBC_ANY,    FEATURE_OFF, "signal 33", \
      "CPU timers send SIGPROF, and a stop of the process can be measured up to 25 ms short") \
    X(REBINDING,       SW_GLIBC_OLDEST, SW_GLIBC_NEWEST, FEATURE_OFF, "symbol tables", \
      "an allocator's own new and mallocx, and the pauses of garbage collectors, are not counted, " \
      "and the agent's thread shows in /proc when that is read through stdio") \
    X(ABORT_SIZE,      SW_GLIBC_OLDEST, SW_GLIBC_NEWEST, FEATURE_OFF, "size of abort", \
      "an abort has no stack if the program's handler of SIGABRT returns") \
    X(THREAD_LAYOUT,   0U,              SW_GLIBC_ANY,    FEATURE_OFF, "layout of threads", \
      "stacks cost more to take, and deep ones are cut short") \
    X(ABORT_MESSAGE,   SW_GLIBC_OLDEST, SW_GLIBC_NEWEST, INFO,        "abort message", \
      "a crash's report lacks the C library's reason for an abort")
// clang-format on

#define SW_ASSUMPTION_ID(id, ...) SW_GLIBC_##id,
enum sw_assumption_id { SW_ASSUMPTIONS(SW_ASSUMPTION_ID) SW_ASSUMPTION_COUNT };

struct sw_assumption {
    unsigned first, last;
    enum sw_note_kind note;
    const char *subject, *loss;
};

static inline const struct sw_assumption *sw_assumption_at(enum sw_assumption_id id)
{
#define SW_ASSUMPTION_ROW(id, first, last, note, subject, loss) {first, last, SW_NOTE_##note, subject, loss},
    static const struct sw_assumption rows[] = {SW_ASSUMPTIONS(SW_ASSUMPTION_ROW)};
    return &rows[id];
}

/* The N of a version "2.N". A snapshot such as 2.43.9000 is on its way to the next release. Any other text is
 * newer than all that were tested. */
static inline unsigned sw_glibc_release(const char *version)
{
    unsigned release = 0;
    if (version[0] != '2' || version[1] != '.')
        return SW_GLIBC_ANY;
    for (version += 2; *version >= '0' && *version <= '9'; version++)
        release = release * 10 + (unsigned)(*version - '0');
    return release + (version[0] == '.' && version[1] == '9');
}

static inline bool sw_assumption_covers(const struct sw_assumption *row, unsigned release)
{
    return release >= row->first && release <= row->last;
}
