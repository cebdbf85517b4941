/* Acts on a reporter's incidents as the settings say: the command first, and then the signal.
 * Context: tool. */
#pragma once
#include "agent/settings/settings.h"
#include "analyzers/base/memory.h"
#include "injector/actions/supervisor.h"

/* While an action is under way, update at least this often. */
#define SW_ACTIONS_POLL_MS 50

struct sw_action {
    struct sw_action_job job;        /* with its own copies of the texts */
    struct sw_supervisor supervisor; /* all zeros while it waits for its turn */
    bool is_awaited;
};

/* Set the first two, and leave the rest zero. */
struct sw_actions {
    const struct sw_settings *settings;
    const struct sw_origin_state *origin;

    struct sw_reporter *reporter;
    SW_ARRAY(struct sw_action) underway; /* oldest first */
    bool has_results, is_stopped;
};

/* Before the reporter's first update. `since_ns` is as in struct sw_actor. */
void sw_actions_attach(struct sw_actions *actions, struct sw_reporter *reporter, uint64_t since_ns);

/* In place of sw_reporter_update. Never waits for a command. */
void sw_actions_update(struct sw_actions *actions);

/* Marks the actions now under way as awaited, and returns the longest that they can take. */
int64_t sw_actions_begin_waiting(struct sw_actions *actions);
/* The name of an incident whose awaited command has yet to end, or NULL. */
const char *sw_actions_awaited(const struct sw_actions *actions);

/* Kills the commands that are under way, and drops the signals that were to follow them. */
void sw_actions_interrupt(struct sw_actions *actions);
/* Interrupts them, and acts on no further incident. */
void sw_actions_stop(struct sw_actions *actions);
