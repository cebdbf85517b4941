/* The counter ring: a file in shared memory that the watcher writes each interval and tools read.
 * Tools write only to its request slot. Fields are only ever added in the reserved space.
 *
 * The process holds flock(LOCK_SH) on the file for as long as it is watched. A ring with its magic set that
 * can be locked exclusively is stale, and anyone may remove it. */
#pragma once
#include <stdatomic.h>
#include <stdint.h>

#include "agent/abi/notices.h"
#include "agent/abi/records.h"
#include "agent/abi/rules.h"
#include "agent/abi/run.h"

#define SW_SHM_DIRECTORY "/dev/shm"
#define SW_RING_PREFIX "selfwatch-ring-" /* then PID-RANDOM */
#define SW_RING_MAGIC 0x474e495257464c53ULL
#define SW_RING_FORMAT 1U
#define SW_RING_MAX_RULES 32
#define SW_RING_MAX_NOTICES 0xffffffU
#define SW_RING_LABELS_SIZE 4096U
#define SW_RING_MAX_SLOTS 36000U /* an hour, unless the interval is under 0.1 s */

enum sw_rule_state {
    SW_RULE_STATE_OFF,
    SW_RULE_STATE_CALM,
    SW_RULE_STATE_RISING, /* over the threshold, but not yet for long enough */
    SW_RULE_STATE_CAPTURING,
    SW_RULE_STATE_ONGOING, /* reported, and not over */
    SW_RULE_STATE_COOLDOWN,
};

struct sw_ring_rule {
    uint16_t kind, state;
    uint8_t unit;       /* enum sw_unit */
    uint8_t per_second; /* nanoseconds per second read as a percentage */
    uint8_t flags;      /* SW_RULE_BELOW and SW_RULE_UNSEEN */
    uint8_t name_slot;  /* for the kind `rule`, of which there may be several: which of the names is its */
    uint32_t incidents;
    uint32_t notice : 8;   /* enum sw_notice, of the incident that is ongoing or being captured */
    uint32_t notices : 24; /* the incidents that have never been a problem */
    double value, threshold;
};

static inline uint32_t sw_ring_rule_problems(const struct sw_ring_rule *rule)
{
    return rule->incidents > rule->notices ? rule->incidents - rule->notices : 0;
}

typedef char sw_ring_rule_names[SW_MAX_NAMED_RULES][SW_RULE_NAME_SIZE];

/* What `selfwatch capture` asks for. */
struct sw_capture_request {
    char name[128];       /* of the event, as the user gave it */
    uint64_t numbers[6];  /* what the tool has found out about it; their meaning is the event's own */
    uint64_t duration_ns; /* 0 for the process's own setting */
};
#define SW_THREAD_DUMP_NAME "threads"
#define SW_MAX_CAPTURE_NS 3600000000000ULL

enum sw_request_slot_state { SW_SLOT_IDLE, SW_SLOT_CAPTURING, SW_SLOT_DONE, SW_SLOT_REFUSED };

struct sw_answer {
    uint32_t state;
    uint32_t incident; /* its number in the process's recording */
    uint64_t duration_ns;
    char refusal[512]; /* a sentence without a full stop */
};

/* Where a tool asks for a capture. The tool holds an F_OFD_SETLK lock on the file meanwhile, which keeps out
 * other tools. Each side writes its ticket last, and trusts nothing that the other has written. */
struct sw_request_slot {
    _Atomic uint64_t asked; /* a ticket that is new for each request; 0 withdraws it */
    struct sw_capture_request request;
    _Atomic uint64_t answered;
    struct sw_answer answer;
};

enum sw_ring_end {
    SW_RING_END_PLAIN,  /* no crash, or the crash rule is off */
    SW_RING_END_KILLED, /* the value until the process records how it ends */
    SW_RING_END_FAULT,
};

struct sw_ring {
    _Atomic uint64_t magic; /* set last */
    uint32_t format;
    uint32_t slots_offset; /* from the start of the file */
    uint32_t slot_count;
    uint32_t counter_count; /* a slot is its time, then this many counters, all uint64_t */
    uint32_t pid, rule_count;
    uint64_t interval_ns;
    uint64_t started_ns, started_realtime_ns;
    /* Odd while the watcher writes `published`, `rules`, a slot or the meters. Copy, then check that it has
     * not moved. */
    _Atomic uint64_t version;
    uint64_t published;           /* the newest slot is (published - 1) % slot_count */
    uint64_t request_slot_offset; /* 0 if the process takes no requests */
    /* The labels and the meters lie after the slots. A size of 0 means that there is none. */
    uint64_t labels_offset, labels_size; /* the text of the `labels` setting, with no NUL */
    uint64_t meters_offset, meters_size; /* see meters.h; the file grows to hold them */
    uint64_t rule_names_offset;          /* of an sw_ring_rule_names; 0 for none */
    /* With these two, a tool finds in the run's kill log whether a SIGKILL was intended. */
    char run_id[SW_RUN_ID_DIGITS];
    struct sw_kin_head kin;
    uint64_t reserved[12];
    uint64_t end; /* enum sw_ring_end, for a tool that still has the file open when the lock is gone */
    char program[256];
    char output[1024];
    struct sw_ring_rule rules[SW_RING_MAX_RULES];
};

_Static_assert(sizeof(struct sw_ring) == 2560, "shared layout");
