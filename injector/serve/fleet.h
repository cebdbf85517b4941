/* The watched processes that `serve` knows of, and the crashes of those that are gone. Context: tool. */
#pragma once
#include <sys/types.h>

#include "agent/settings/types.h"
#include "analyzers/base/memory.h"
#include "analyzers/read/ring_reader.h"

#define SW_MAX_MEMBERS 4096U
#define SW_FLEET_LOOK_MS 250

struct sw_member {
    int ring; /* kept open, since a process removes the file as it ends */
    char *name;
    struct stat file;
    struct sw_ring_view view; /* the last that could be read */
    uint32_t pid;
    uint64_t start_ticks;
    char own_labels[SW_SETTING_TEXT_SIZE]; /* checked */
    char *labels;                          /* as a series has them: the program's name, and the user's */
    int64_t ended_ms;
};

struct sw_crashes {
    char *labels;
    uint64_t count;
    double latest_s; /* since 1970 */
    int64_t needed_ms;
};

/* Set `labels`, which must have been checked, and zero the rest to begin. */
struct sw_fleet {
    const char *labels;
    SW_ARRAY(struct sw_member *) members; /* by pid, and then by the age of the ring */
    SW_ARRAY(struct sw_member *) dying;
    SW_ARRAY(struct sw_crashes) crashes;
    size_t left_out; /* live rings that the latest look could not read, or had no room for */
};

/* Notices the processes that have begun or ended. Pointers to the latter become void. */
void sw_fleet_look(struct sw_fleet *fleet);
void sw_fleet_free(struct sw_fleet *fleet);

/* Brings its view up to date, or leaves it and returns false. A round of all members that began long ago
 * waits for no more rings in the middle of an update, which those of stopped processes may stay in. */
bool sw_member_read(struct sw_member *member, int64_t round_began_ms);

/* The process with this pid, or the one that a launcher with this pid started; NULL if there is none. */
struct sw_member *sw_fleet_find(const struct sw_fleet *fleet, pid_t pid);
