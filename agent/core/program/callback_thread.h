/* The thread on which the program's callbacks run. It is made as the program's own threads are, so it shares
 * their descriptors and the C library knows of it, and it is watched as they are. But it is not counted among
 * them: it must neither keep the process alive nor stand in the way of a sandbox. Context: hook. */
#pragma once
#include "agent/core/state/thread.h"

/* Returns whether the thread is running now. A new one has the caller's privileges and namespaces. */
bool sw_callback_thread_start(void);

/* Context: signal. Tells the thread that there is something to deliver. */
void sw_callback_thread_wake(void);

/* Ends the thread, and waits until the kernel no longer counts it. False, and the thread goes on, if it is
 * the caller or a callback keeps it for longer than `patience_ns`. */
bool sw_callback_thread_stop(uint64_t patience_ns);

/* How long to wait for the running call. One that hangs must not slow every dlclose or change of privileges,
 * so this is 0 once it has been waited for long enough. */
uint64_t sw_callback_thread_patience(uint64_t wanted_ns);
void sw_callback_thread_waited_in_vain(uint64_t ns);

/* Context: signal. The thread ends as soon as it is out of any callback, and none replaces it. */
void sw_callback_thread_dismiss(void);

/* Context: signal. 0 while there is none. */
int sw_callback_thread_tid(void);
bool sw_callback_thread_is_idle(void);
bool sw_on_callback_thread(void);

/* The calling thread is ending, and may be the callback thread. */
void sw_callback_thread_exit(void);

/* In the child of fork, which has no callback thread. */
void sw_callback_thread_forked(void);
