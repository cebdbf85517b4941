/* Has the last word before a signal ends the process.
 * Where the program leaves such a signal to its default, a handler of ours stands in for that: it has the end
 * recorded, and then lets the same signal do what it would have done. The program's own handlers stay, so a
 * fault that it handles is none of our business. Context: signal. */
#pragma once
#include <signal.h>

#include "agent/core/state/thread.h"

struct sw_death {
    int signal; /* 0 until it is filled in */
    int code, sender;
    uintptr_t address;
    bool writing, raised_again;
    struct sw_thread *thread;
    struct sw_registers registers;
};

/* The first thread to be struck fills it in, and stays where it is while the watcher reads it. */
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

/* If another thread has been struck, the process is as good as dead, and the caller must not end it
 * otherwise. */
void sw_fatal_give_way(void);

/* Between these, a signal that asks the process to end waits: the calling thread could not have that
 * recorded. */
void sw_fatal_hold(void);
void sw_fatal_release(void);

/* Where signal handlers return to. */
uintptr_t sw_signal_return_address(void);
