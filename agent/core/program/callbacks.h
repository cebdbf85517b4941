/* The program's callbacks, and the queue of notifications for them. Context: hook, unless a function says
 * otherwise. */
#pragma once
#include "agent/api/selfwatch.h"
#include "agent/core/base/base.h"

#define SW_NOTIFICATION_NAME_SIZE 80

/* The names are copies, since the program may be slow to take the notification. */
struct sw_notification {
    selfwatch_incident incident; /* `kind` is a constant; the other texts are filled in on delivery */
    char name[SW_NOTIFICATION_NAME_SIZE], counter[SW_NOTIFICATION_NAME_SIZE];
};

/* The calls of selfwatch.h. */
int sw_callback_add(selfwatch_callback *function, void *context);
int sw_callback_remove(selfwatch_callback *function, void *context);

/* Context: signal. */
bool sw_callbacks_exist(void);
uint64_t sw_callbacks_lost(void);

/* Context: watcher. Never waits. If the program is too far behind, the oldest notification is lost. */
void sw_callbacks_post(const struct sw_notification *notification);

/* Context: watcher. Wakes the thread for what was posted. Not before the evidence is on disk, since a
 * callback may well cure the problem, or kill the process. */
void sw_callbacks_release(void);

/* For the callback thread, which calls sw_callbacks_abandon as it ends, perhaps from within a callback. */
bool sw_callbacks_pending(void);
void sw_callbacks_deliver_next(void);
void sw_callbacks_abandon(void);

/* Around dlclose. If the first returns true, the second must follow, and drops the callbacks whose code is
 * gone. */
bool sw_callbacks_before_unload(void);
void sw_callbacks_after_unload(void);

/* In the child of fork, which keeps the callbacks but none of its parent's notifications. */
void sw_callbacks_forked(void);
