/* What the commands that look at watched processes have in common. Context: tool. */
#pragma once
#include <sys/types.h>

#include "analyzers/base/error.h"
#include "analyzers/base/text.h"
#include "analyzers/read/ring_reader.h"

#define SW_RING_TIMEOUT_MS 3000 /* a process makes its ring at the end of its first interval */

bool sw_parse_pid(const char *text, pid_t *pid, struct sw_error *error);
/* Returns SW_EXIT_USAGE. */
int sw_refuse_unwatched(pid_t pid);

/* Whether a line of the process's maps holds this text. */
bool sw_has_mapped(pid_t pid, const char *text);
/* Whether the process has this very ring mapped. Several rings may bear one pid: those of other pid
 * namespaces, and forged ones. */
bool sw_maps_ring(pid_t pid, const char *name, ino_t inode);
/* Whether it is worth waiting for a ring of this process, or of its child. */
bool sw_may_get_ring(pid_t pid);

/* How well a ring answers for a pid that the user gave, which is often the launcher's. Better is higher. */
enum sw_ring_match {
    SW_MATCH_NONE,
    SW_MATCH_DESCENDANT,
    SW_MATCH_CHILD,
    SW_MATCH_LAUNCHED, /* a child of a launcher */
    SW_MATCH_SAME_PID,
    SW_MATCH_MAPPED, /* the same pid, and the process has the ring mapped */
};

struct sw_ring_query {
    pid_t pid;
    enum sw_ring_match weakest; /* any weaker match is given as SW_MATCH_NONE */
    bool is_launcher;
};

struct sw_ring_query sw_ring_query(pid_t pid, enum sw_ring_match weakest);
/* `ring_pid` is the pid that the ring bears. */
enum sw_ring_match sw_match_ring(const struct sw_ring_query *query, uint32_t ring_pid, const char *name,
                                 ino_t inode);

/* A phrase to follow the ring's name, for a -errno from sw_ring_read. */
const char *sw_ring_failure_text(int result);

double sw_watched_ns(const struct sw_ring_view *view);

/* Of the longest name among its rules. */
int sw_rule_name_width(const struct sw_ring_view *view);
const char *sw_rule_state_name(const struct sw_ring_rule *rule);
/* An amount in the unit of the rule's threshold. */
struct sw_words sw_rule_amount(const struct sw_ring_rule *rule, double amount);
