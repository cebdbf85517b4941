#include "agent/core/threads/signal_stack.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/timer.h"

#define USUAL_SIZE (256 * SW_KIB)
/* The program's SA_ONSTACK handlers land here too, where they would have had the thread's own stack. */
#define ROOMY_SIZE (8 * SW_MIB)
#define HANDLER_ROOM 1536U
/* A guard page splits a mapping, and a program with very many threads needs all the mappings it may have. */
#define MAX_GUARDED 1024U

static atomic_bool program_may_land;

bool sw_signal_stack_is_ours(const struct sw_thread *thread, const stack_t *stack)
{
    return thread->signal_stack && stack->ss_sp == thread->signal_stack;
}

static bool has_room(const stack_t *stack)
{
    /* The kernel's figure counts tile registers, which it saves only for threads that asked for them. */
    unsigned long frame = getauxval(AT_MINSIGSTKSZ);
    return stack->ss_size >= (frame && frame < SW_PAGE_SIZE ? frame : SW_PAGE_SIZE) + HANDLER_ROOM;
}

static void judge_theirs(struct sw_thread *thread, const stack_t *theirs)
{
    thread->signal_stack_in_use = *theirs;
    if (has_room(theirs)) {
        sw_timer_unmute(thread);
        return;
    }
    sw_timer_mute(thread);
    sw_fatal_withdraw();
    sw_note(SW_NOTE_FEATURE_OFF,
            "a thread's CPU timer and the stacks of crashes are off, because its signal stack is too small");
}

static size_t size_wanted(const struct sw_thread *thread)
{
    size_t own = thread->stack_high ? thread->stack_high - thread->stack_low : ROOMY_SIZE;
    return !program_may_land || sw_agent.short_of_space || thread->index >= MAX_GUARDED
               ? USUAL_SIZE
               : SW_MAX(SW_MIN(own, ROOMY_SIZE), USUAL_SIZE);
}

/* A smaller signal stack that the thread had stays mapped: the kernel may still know it. */
static bool provide(struct sw_thread *thread)
{
    size_t size = size_wanted(thread) & -SW_PAGE_SIZE;
    char *pages =
        thread->signal_stack && size <= thread->signal_stack_size ? NULL : sw_pages_map(size + SW_PAGE_SIZE);
    if (!pages)
        return thread->signal_stack;
    if (thread->index < MAX_GUARDED)
        SW_SYSCALL(mprotect, pages, SW_PAGE_SIZE, PROT_NONE);
    thread->signal_stack = pages + SW_PAGE_SIZE;
    thread->signal_stack_size = size;
    return true;
}

void sw_signal_stack_expect_program(struct sw_thread *thread)
{
    stack_t now = {0};
    if (atomic_exchange(&program_may_land, true) || !thread || SW_SYSCALL(sigaltstack, NULL, &now) < 0)
        return;
    if (sw_signal_stack_is_ours(thread, &now) && !(now.ss_flags & SS_ONSTACK)) {
        sw_signal_stack_remove(thread);
        sw_signal_stack_install(thread);
    }
}

void sw_signal_stack_install(struct sw_thread *thread)
{
    if (!provide(thread)) {
        sw_timer_mute(thread);
        sw_note(SW_NOTE_FEATURE_OFF, "some threads' CPU timers are off, for lack of memory");
        return;
    }
    stack_t ours = {.ss_sp = thread->signal_stack, .ss_size = thread->signal_stack_size},
            theirs = {.ss_flags = SS_DISABLE};
    thread->signal_stack_in_use = ours;
    if (SW_SYSCALL(sigaltstack, &ours, &theirs) == 0 && !(theirs.ss_flags & SS_DISABLE)) {
        SW_SYSCALL(sigaltstack, &theirs, NULL);
        judge_theirs(thread, &theirs);
    }
}

void sw_signal_stack_remove(struct sw_thread *thread)
{
    stack_t none = {.ss_flags = SS_DISABLE}, was = none;
    if (SW_SYSCALL(sigaltstack, &none, &was) < 0)
        thread->signal_stack = NULL; /* the thread is ending on it, so the next one must not have it */
    else if (!(was.ss_flags & SS_DISABLE) && !sw_signal_stack_is_ours(thread, &was))
        SW_SYSCALL(sigaltstack, &was, NULL);
}

void sw_signal_stack_changed(struct sw_thread *thread)
{
    stack_t theirs = {.ss_flags = SS_DISABLE};
    SW_SYSCALL(sigaltstack, NULL, &theirs);
    if (theirs.ss_flags & SS_DISABLE) {
        sw_timer_unmute(thread);
        sw_signal_stack_install(thread);
    } else {
        judge_theirs(thread, &theirs);
    }
}
