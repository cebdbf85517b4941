#include "agent/core/state/thread.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/glibc/layout.h"
#include "agent/core/state/parts.h"

#define CHUNK_THREADS 32U
#define MAX_CHUNKS 4096U
#define MAX_MAIN_STACK (120 * SW_MIB) /* the kernel keeps 128 MiB below it free of mappings */
#define ENTRY_FRAMES_SIZE 1024U

struct sw_thread sw_unmet_thread, sw_ignored_thread;
__thread struct sw_thread *sw_self = &sw_unmet_thread;

static _Atomic(void *) chunks[MAX_CHUNKS];
static _Atomic uint32_t state_count;
static _Atomic uint64_t free_list; /* a count of changes above (index + 1), against ABA */
static _Atomic uint32_t births;
static _Atomic int living; /* reserved or running */
static pthread_key_t end_key;

static struct sw_thread *state_at(uint32_t index)
{
    struct sw_thread *chunk = atomic_load_explicit(&chunks[index / CHUNK_THREADS], memory_order_acquire);
    return &chunk[index % CHUNK_THREADS];
}

struct sw_thread *sw_thread_after(const struct sw_thread *previous)
{
    uint32_t index = previous ? previous->index + 1 : 0;
    if (index >= atomic_load_explicit(&state_count, memory_order_acquire))
        return NULL;
    /* The thread that added this state may not have set its index yet. */
    struct sw_thread *thread = state_at(index);
    if (SW_PEEK(thread->index) != index)
        SW_POKE(thread->index, index);
    return thread;
}

static struct sw_thread *take_free_state(void)
{
    uint64_t head = atomic_load(&free_list);
    while ((uint32_t)head) {
        struct sw_thread *thread = state_at((uint32_t)head - 1);
        if (atomic_compare_exchange_weak(&free_list, &head, ((head >> 32) + 1) << 32 | thread->next_free))
            return thread;
    }
    return NULL;
}

static void put_free_state(struct sw_thread *thread)
{
    atomic_store(&thread->life, SW_THREAD_FREE);
    uint64_t head = atomic_load(&free_list);
    do
        thread->next_free = (uint32_t)head;
    while (!atomic_compare_exchange_weak(&free_list, &head, ((head >> 32) + 1) << 32 | (thread->index + 1)));
}

static struct sw_thread *add_state(void)
{
    uint32_t index = atomic_load(&state_count);
    do {
        if (index >= MAX_CHUNKS * CHUNK_THREADS ||
            !sw_pages_once(&chunks[index / CHUNK_THREADS], CHUNK_THREADS * sizeof(struct sw_thread)))
            return NULL;
    } while (!atomic_compare_exchange_weak(&state_count, &index, index + 1));
    struct sw_thread *thread = state_at(index);
    SW_POKE(thread->index, index);
    thread->real = true;
    return thread;
}

struct sw_thread *sw_thread_reserve(void)
{
    struct sw_thread *thread = take_free_state();
    if (!thread && !(thread = add_state())) {
        sw_note(SW_NOTE_FEATURE_OFF, "some threads are not watched, for lack of memory");
        return NULL;
    }
    thread->start = NULL;
    thread->creator = 0;
    SW_POKE(thread->join_claim, 0);
    atomic_store(&thread->life, SW_THREAD_RESERVED);
    living++;
    return thread;
}

void sw_thread_give_back(struct sw_thread *thread)
{
    put_free_state(thread);
    living--;
}

static void give_identity(struct sw_thread *thread)
{
    thread->loop = (struct sw_loop_marks){0};
    thread->pause = (struct sw_thread_pause){0};
    thread->apart = false;
    thread->tid = (int)SW_SYSCALL(gettid);
    thread->handle = pthread_self();
    thread->birth = ++births;
    thread->started_ns = sw_now();
    uint64_t seed = sw_agent.settings.alloc_seed;
    thread->random =
        sw_mix(seed ? seed << 32 | thread->birth : thread->started_ns ^ (uint64_t)thread->tid << 40);
    thread->sampled = false;
}

static void run(struct sw_thread *thread)
{
    give_identity(thread);
    thread->tid_before_fork = 0;
    thread->destructor_rounds = 0;
    thread->busy = false;
    thread->call.tag = 0;
    SW_TELL_PARTS(thread_prepare, thread);
    sw_self = thread;
    pthread_setspecific(end_key, thread);
    atomic_store(&thread->life, SW_THREAD_RUNNING);
    SW_TELL_PARTS(thread_begin, thread);
}

void sw_thread_begin(struct sw_thread *thread, uintptr_t outermost_frame)
{
    uintptr_t top = sw_thread_pointer();
    sw_self = &sw_ignored_thread;
    if (!sw_agent_on())
        return;
    thread->found = false;
    thread->stack_low = thread->stack_high = 0;
    if (sw_relies_on(SW_GLIBC_THREAD_LAYOUT)) {
        thread->stack_high = SW_MIN(top, outermost_frame + ENTRY_FRAMES_SIZE);
        thread->stack_low = top - thread->stack_size + 2 * SW_PAGE_SIZE;
    }
    run(thread);
}

struct sw_thread *sw_thread_meet(void)
{
    if (sw_self != &sw_unmet_thread || !sw_agent_prepare())
        return NULL;
    sw_self = &sw_ignored_thread;
    if (!sw_in_own_process()) {
        /* Perhaps the child of vfork, on its parent's thread-local variables. */
        sw_self = &sw_unmet_thread;
        return NULL;
    }
    struct sw_thread *thread = sw_thread_reserve();
    if (!thread)
        return NULL;
    thread->found = true;
    thread->stack_low = thread->stack_high = 0;
    if (SW_SYSCALL(gettid) == sw_agent.pid && sw_relies_on(SW_GLIBC_THREAD_LAYOUT)) {
        struct rlimit stack = {0, 0};
        SW_SYSCALL(prlimit64, 0, RLIMIT_STACK, NULL, &stack);
        thread->stack_high = sw_main_stack_top();
        thread->stack_low = thread->stack_high - SW_MIN(stack.rlim_cur, MAX_MAIN_STACK);
    }
    run(thread);
    return thread;
}

static void retire(struct sw_thread *thread)
{
    SW_POKE(thread->call.tag, 0);
    SW_POKE(thread->held_count, 0);
    memset(thread->calls.open, 0, sizeof thread->calls.open);
    thread->calls.walking_sp = 0;
    put_free_state(thread);
}

void sw_thread_end(void)
{
    struct sw_thread *thread = sw_self;
    sw_self = &sw_ignored_thread;
    SW_TELL_PARTS(thread_exit);
    if (!thread->real || !sw_in_own_process())
        return;
    bool apart = thread->apart;
    SW_TELL_PARTS(thread_end, thread);
    retire(thread);
    if (!apart && --living == 0 && sw_agent.lifecycle)
        sw_agent.lifecycle->last_thread_ending();
}

void sw_thread_vanished(struct sw_thread *thread)
{
    SW_TELL_PARTS(thread_vanished, thread);
    retire(thread);
    living--;
}

/* Keeps the state until the last round of destructors, since the others allocate and lock. */
static void on_thread_end(void *state)
{
    struct sw_thread *thread = state;
    if (thread != sw_self)
        return;
    /* A thread that was first seen in a destructor has missed a round. */
    if (++thread->destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS && !thread->found)
        pthread_setspecific(end_key, thread);
    else
        sw_thread_end();
}

bool sw_threads_create(void)
{
    return pthread_key_create(&end_key, on_thread_end) == 0;
}

void sw_threads_forked(void)
{
    struct sw_thread *self = sw_self;
    atomic_store(&free_list, 0);
    SW_EACH_THREAD(thread) {
        SW_TELL_PARTS(thread_forked, thread);
        thread->real = true;
        thread->watch.birth = 0;
        thread->credit_version = 0;
        thread->calls = (struct sw_thread_calls){0};
        thread->totals =
            (struct sw_thread_totals){.alloc_bytes = thread->credit, .live_bytes = thread->totals.live_bytes};
        if (thread != self)
            retire(thread);
    }
    living = self->real;
    if (self->real) {
        self->tid_before_fork = self->tid;
        self->found = true;
        give_identity(self);
    }
}

void sw_thread_set_apart(void)
{
    if (!sw_self->real)
        return;
    sw_self->apart = true;
    living--;
}

int sw_threads_living(void)
{
    return living;
}
