/* Records the end of a process that a signal kills. Where the program leaves such a signal to its default
 * action, the agent's handler takes its place: it has the end recorded, and then lets the signal do what it
 * would have done. The program's own handlers stay, so a fault that it handles is not recorded. Context:
 * signal. */
#pragma once
#include <signal.h>

#include "agent/core/state/thread.h"

struct sw_death {
    int signal; /* 0 until it is filled in */
    int code, sender;
    uintptr_t address;
    bool writing, raised_again;
    bool intended; /* another process of the run sent it, or this one only passes on its child's */
    struct sw_thread *thread;
    struct sw_registers registers;
};

/* The first thread to get a fatal signal fills this in, and waits in its handler while the watcher reads it.
 */
extern struct sw_death sw_death;

bool sw_is_fault(int signal);

/* Puts our handlers in place, and takes them away for good. */
void sw_fatal_stand_in(void);
void sw_fatal_withdraw(void);
void sw_fatal_forked(void);

/* The program has set this signal's action. `sp` is where it did so. */
void sw_fatal_changed(int signal, uintptr_t sp);

/* What the program believes the action to be, if the kernel's is one of ours. */
struct sw_kernel_sigaction sw_fatal_believed(int signal);
bool sw_fatal_is_ours(void *handler);

/* The caller is about to send the signal to its own thread, which may have no room for our handler's frame.
 */
void sw_fatal_before_raise(int signal, struct sw_caller caller);

/* The caller has sent the signal to its own process, and would not have lived to go on. */
void sw_fatal_await(int signal);

/* Waits if another thread has got a fatal signal: the caller must not end the process in some other way
 * first. */
void sw_fatal_give_way(void);

/* Between hold and release, a signal that asks the process to end is deferred: the calling thread could not
 * have the end recorded. */
void sw_fatal_hold(void);
void sw_fatal_release(void);

/* Where signal handlers return to. */
uintptr_t sw_signal_return_address(void);
