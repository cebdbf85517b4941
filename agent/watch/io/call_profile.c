#include "agent/watch/io/call_profile.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/core/calls/io_targets.h"
#include "agent/core/calls/open_calls.h"
#include "agent/core/glibc/assumptions.h"
#include "agent/core/glibc/mutex.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/io/call_writer.h"
#include "agent/watch/io/targets.h"
#include "agent/watch/locks/waits.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/record/recording_file.h"
#include "agent/watch/record/writer.h"

/* How long to wait for the row that a thread logs when its blocked call returns. */
#define AWAIT_EXIT SW_SECOND
/* What a brief process's recording takes of the calls' share of the disk, beside its calls. */
#define BRIEF_RECORDING_SIZE (32 * SW_KIB)
/* So many calls are usual between fork and exec: a shell makes them for every command. */
#define MAX_SET_UP_CALLS 64U

/* A call that has been written as BLOCKED. */
struct followed {
    struct sw_call_row row; /* its tid is 0 for none */
    uint64_t seen_ns, gone_ns;
    bool closed; /* it has been written as LEFT, which its thread has yet to find out */
};

struct thread_notes {
    struct followed calls[SW_MAX_OPEN_CALLS + 2];
    uint64_t suspect, suspect_ns; /* see look_for_unlogged */
};

static struct {
    struct sw_vector threads; /* struct thread_notes, by index */
    uint64_t removed;         /* records, at the last look */
    bool has_ended, writes_again, has_targets;
    struct sw_targets targets;
} profile;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator
#define EACH_FOLLOWED(call, notes) \
    for (struct followed *call = (notes)->calls; call < (notes)->calls + SW_COUNT_OF((notes)->calls); call++)
// NOLINTEND(bugprone-macro-parentheses)

static bool is_profiled(enum sw_wait_kind kind)
{
    if (SW_IS_LOCK_WAIT(kind))
        return sw_profiling(SW_EVENT_LOCK);
    return kind >= SW_WAIT_READ && kind <= SW_WAIT_ACCEPT && sw_profiling(SW_EVENT_IO);
}

static bool is_on(void)
{
    return sw_profiling(SW_EVENT_IO) || sw_profiling(SW_EVENT_LOCK);
}

static void begin(void)
{
    memset(&profile, 0, sizeof profile);
    sw_call_writer_begin();
}

static struct thread_notes *notes_of(uint32_t index, bool create)
{
    size_t count = SW_VECTOR_COUNT(&profile.threads, struct thread_notes);
    if (index >= count &&
        (!create || !sw_vector_extend(&profile.threads, (index + 1 - count) * sizeof(struct thread_notes))))
        return NULL;
    return &SW_VECTOR_ITEMS(&profile.threads, struct thread_notes)[index];
}

static struct followed *find(struct thread_notes *notes, const struct sw_call_row *row)
{
    if (notes)
        EACH_FOLLOWED(call, notes)
    if (call->row.tid == row->tid && call->row.serial == row->serial)
        return call;
    return NULL;
}

static void take(struct sw_logged_call *call, const char *name)
{
    struct followed *known = find(notes_of(call->thread, false), &call->row);
    bool is_told = known && known->closed && call->row.phase == SW_CALL_LEFT;
    if (known && !call->row.stack)
        call->row.stack = known->row.stack;
    if (known && !call->row.entry_ns) {
        call->row.entry_ns = known->row.entry_ns;
        call->row.flags = known->row.flags;
    }
    if (known)
        *known = (struct followed){0};
    if (!is_told)
        sw_call_write(call, name, known);
}

void sw_call_profile_collect(void)
{
    if (is_on())
        sw_call_log_drain(take, false);
}

static void close_as(struct followed *call, enum sw_call_phase phase, uint64_t exit_ns)
{
    call->row.phase = (uint8_t)phase;
    call->row.exit_ns = exit_ns;
    if (!call->closed)
        sw_call_write(&(struct sw_logged_call){.row = call->row}, "", true);
    call->closed = true;
}

static void forget(struct followed *call, enum sw_call_phase phase, uint64_t exit_ns)
{
    close_as(call, phase, exit_ns);
    *call = (struct followed){0};
}

/* The new call replaces the one that was seen longest ago. */
static struct followed *add(struct thread_notes *notes, const struct sw_call_row *row)
{
    struct followed *oldest = notes->calls;
    EACH_FOLLOWED(call, notes)
    oldest = call->seen_ns < oldest->seen_ns ? call : oldest;
    if (oldest->row.tid)
        forget(oldest, SW_CALL_LEFT, oldest->gone_ns ? oldest->gone_ns : sw_now());
    oldest->row = *row;
    return oldest;
}

/* Leaves `name` empty if the row has the index of its target. */
static void find_target(const struct sw_open_call *call, struct sw_call_row *row,
                        char name[SW_IO_TARGET_SIZE])
{
    struct sockaddr_storage address = {0};
    if (row->wait_kind == SW_WAIT_OPEN) {
        sw_read_memory(name, call->object, SW_IO_TARGET_SIZE - 1);
    } else if (row->wait_kind == SW_WAIT_CONNECT) {
        if (sw_read_memory(&address, call->detail, sizeof(struct sockaddr_un)))
            sw_io_name_address(&address, name);
    } else if (row->wait_kind != SW_WAIT_CLOSE && !(row->target = sw_io_target_known((int)row->object))) {
        profile.has_targets = profile.has_targets || sw_targets_open(&profile.targets);
        if (!profile.has_targets ||
            !sw_target_describe(&profile.targets, (int)row->object, name, SW_IO_TARGET_SIZE))
            *name = '\0';
    }
}

/* `tag` is where the thread keeps the call's, or NULL. */
static void see(struct sw_thread *thread, const struct sw_open_call *call, const uint64_t *tag,
                bool entered_earlier, uint64_t now)
{
    static struct sw_backtrace trace;
    struct sw_logged_call blocked = {sw_open_call_row(call, thread->watch.tid), call->caller.pc,
                                     thread->index};
    struct thread_notes *notes = notes_of(thread->index, true);
    struct followed *known = find(notes, &blocked.row);
    if (known)
        known->seen_ns = now;
    if (!notes || (known && known->closed))
        return;
    bool lasts = sw_still_in_call(&call->caller);
    if (known && lasts && !profile.writes_again)
        return;
    char name[SW_IO_TARGET_SIZE] = "";
    if (lasts && !SW_IS_LOCK_WAIT(blocked.row.wait_kind))
        find_target(call, &blocked.row, name);
    if (lasts && !known) {
        sw_wait_trace(thread, &(struct sw_wait){.caller = call->caller}, &trace);
        blocked.row.stack = trace.count ? sw_stack_intern(trace.frames, trace.count, trace.flags) : 0;
    }
    if (tag && SW_PEEK(*tag) != call->tag)
        return;
    blocked.row.flags = entered_earlier ? SW_CALL_ENTERED_EARLIER : 0;
    if (known)
        blocked.row.stack = known->row.stack;
    else
        known = add(notes, &blocked.row);
    known->seen_ns = now;
    known->closed = !lasts;
    blocked.row.phase = lasts ? SW_CALL_BLOCKED : SW_CALL_LEFT;
    blocked.row.exit_ns = SW_MAX(now, call->entry_ns);
    sw_call_write(&blocked, name, true);
}

/* Returns whether the call that the thread is in now was among them. */
static bool look_at_open_calls(struct sw_thread *thread, uint64_t now, bool last)
{
    bool found = false;
    for (struct sw_open_call *open = thread->calls.open; open < thread->calls.open + SW_MAX_OPEN_CALLS;
         open++) {
        uint64_t tag = __atomic_load_n(&open->tag, __ATOMIC_ACQUIRE);
        struct sw_open_call call = *open;
        atomic_thread_fence(memory_order_acquire);
        if (!tag || call.tag != tag || SW_PEEK(open->tag) != tag)
            continue;
        found |= tag == thread->watch.call_tag;
        if (is_profiled(SW_CALL_KIND(tag)) && (last || call.entry_ns + SW_LONG_CALL <= now))
            see(thread, &call, &open->tag, false, now);
    }
    return found;
}

static uintptr_t owner_of(uintptr_t address)
{
    pthread_mutex_t mutex = {0};
    sw_read_memory(&mutex, address, sizeof(pthread_mutex_t));
    return sw_relies_on(SW_GLIBC_LOCK_FIELDS) ? (uint32_t)sw_mutex_owner(&mutex) : 0;
}

/* Looks for calls that no hook logged: those that began before the capture, stdio's writes, and waits for a
 * lock that was still free when its hook looked. Each must be seen at two looks. */
static void look_for_unlogged(struct sw_thread *thread, uint64_t now)
{
    struct sw_wait wait;
    bool is_marked = sw_wait_of(thread, &wait);
    if ((!is_marked && !(sw_profiling(SW_EVENT_LOCK) && sw_wait_of_suspect(thread, &wait))) ||
        !is_profiled(wait.kind))
        return;
    if (is_marked && (wait.identity <= SW_PEEK(thread->calls.left_tag) || !sw_still_in_call(&wait.caller)))
        return;
    struct thread_notes *notes = notes_of(thread->index, true);
    if (!notes)
        return;
    if (notes->suspect != wait.identity) {
        notes->suspect = wait.identity;
        notes->suspect_ns = is_marked ? wait.since_ns : now;
    }
    if (notes->suspect_ns >= now)
        return;
    struct sw_open_call call = {.tag = is_marked ? wait.identity : sw_mix(wait.identity) << 8 | wait.kind,
                                .entry_ns = notes->suspect_ns,
                                .object = wait.object,
                                .caller = wait.caller};
    if (wait.kind == SW_WAIT_MUTEX)
        call.detail = owner_of(wait.object);
    else if (!SW_IS_LOCK_WAIT(wait.kind))
        call.detail = SW_PEEK(thread->io.detail);
    see(thread, &call, is_marked ? &thread->call.tag : NULL, !wait.since_is_exact, now);
}

/* A call on a hook's short path logs nothing, but tells the rule about slow calls how it ended. */
static void read_logged_end(struct sw_thread *thread, struct followed *call)
{
    uint64_t tag = __atomic_load_n(&thread->io.ended_tag, __ATOMIC_ACQUIRE);
    if (call->row.result > 0 || SW_CALL_SERIAL(tag) != call->row.serial || thread->io.result <= 0)
        return;
    call->row.result = thread->io.result;
    call->gone_ns = thread->io.ended_ns;
}

static void review(struct sw_thread *thread, uint64_t now, bool last)
{
    struct thread_notes *notes = notes_of(thread->index, false);
    if (!notes)
        return;
    EACH_FOLLOWED(call, notes)
    {
        if (!call->row.tid || call->seen_ns == now) {
            call->gone_ns = 0;
            continue;
        }
        if (!call->gone_ns) {
            call->gone_ns = now;
            read_logged_end(thread, call);
        }
        if (last || now >= call->gone_ns + AWAIT_EXIT)
            forget(call, call->row.result > 0 ? SW_CALL_RETURNED : SW_CALL_LEFT, call->gone_ns);
    }
}

static void look(uint64_t now, bool last)
{
    /* A trim may have removed the rows of calls that are still blocked, and so may the trim that follows the
     * end. */
    uint64_t removed = sw_recording_trimmed() + sw_writer_lost_records();
    profile.writes_again = removed != profile.removed || (last && removed);
    profile.removed = removed;
    sw_call_log_drain(take, last);
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread) && !look_at_open_calls(thread, now, last))
            look_for_unlogged(thread, now);
    sw_call_log_drain(take, last);
    SW_EACH_THREAD(thread)
        review(thread, now, last);
    if (profile.has_targets)
        sw_targets_close(&profile.targets);
    profile.has_targets = false;
    sw_call_writer_close();
}

static void look_and_renew(const struct sw_watcher_tick *tick)
{
    if (!is_on())
        return;
    look(tick->now, tick->last);
    sw_call_log_renew(tick->now);
    profile.has_ended = tick->last;
}

void sw_call_profile_flush(bool last)
{
    if (profile.has_ended)
        return;
    sw_threads_notice();
    look(sw_now(), last);
}

void sw_call_profile_stop(void)
{
    sw_call_log_drain(take, true);
    for (uint32_t i = 0; i < SW_VECTOR_COUNT(&profile.threads, struct thread_notes); i++)
        EACH_FOLLOWED(call, notes_of(i, false))
    if (call->row.tid && !is_profiled(call->row.wait_kind))
        forget(call, SW_CALL_OUTLASTED, call->seen_ns);
    sw_call_writer_close();
}

bool sw_call_profile_needs_recording(enum sw_end_kind kind)
{
    uint64_t calls = sw_call_log_admitted();
    bool only_set_up =
        kind == SW_END_EXEC && sw_process()->flags & SW_PROCESS_FORKED && calls <= MAX_SET_UP_CALLS;
    if (!calls || only_set_up || sw_recording_wanted())
        return false;
    if (!sw_recording_calls_fit(BRIEF_RECORDING_SIZE)) {
        sw_agent.tally->lost_calls +=
            calls + sw_call_log_lost(SW_ALLOW_IO) + sw_call_log_lost(SW_ALLOW_LOCKS);
        return false;
    }
    sw_agent.tally->call_bytes += BRIEF_RECORDING_SIZE;
    return true;
}

static const char *start(const struct sw_capture_request *request)
{
    (void)request;
    SW_EACH_THREAD(thread)
        SW_POKE(thread->io.to_skip, 0);
    return NULL;
}

const struct sw_event_source sw_source_io = {
    .start = start, .flush = sw_call_profile_flush, .stop = sw_call_profile_stop};

const struct sw_feature sw_feature_call_profile = {
    .begin = begin, .look = look_and_renew, .last_look = look_and_renew};
