#include "agent/watch/cpu/late_heartbeat.h"

#include "agent/core/base/real.h"
#include "agent/core/stacks/stacks.h"
#include "agent/watch/cpu/cpu_sampler.h"
#include "agent/watch/cpu/messages.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/record/writer.h"

#define MAX_EXIT_CODE 256U

SW_REAL_SLOT(exit);

static struct sw_backtrace trace;
static struct sw_late_heartbeat *followed;
bool sw_program_is_exiting;

void sw_late_heartbeats_reset(void)
{
    followed = NULL;
    sw_program_is_exiting = false;
}

static bool is_in_exit(const struct sw_backtrace *stack)
{
    uintptr_t function = (uintptr_t)sw_real_function(&sw_real_exit);
    uint64_t start = sw_module_frame(function);
    for (uint32_t i = 0; i < stack->count; i++)
        if (stack->frames[i] - start < MAX_EXIT_CODE && sw_function_of(stack->frames[i]) == function)
            return true;
    return false;
}

void sw_late_heartbeats_sampled(uint32_t tid, const struct sw_backtrace *stack)
{
    for (struct sw_late_heartbeat *late = followed; late; late = late->next)
        late->samples += tid == (uint32_t)late->tid;
    sw_program_is_exiting = sw_program_is_exiting || (followed && is_in_exit(stack));
}

void sw_late_heartbeat_begin(struct sw_late_heartbeat *late, struct sw_thread *thread)
{
    *late = (struct sw_late_heartbeat){.thread = thread, .tid = thread->watch.tid, .next = followed};
    followed = late;
}

void sw_late_heartbeat_end(struct sw_late_heartbeat *late)
{
    for (struct sw_late_heartbeat **link = &followed; *link; link = &(*link)->next)
        if (*link == late) {
            *link = late->next;
            break;
        }
    if (late->sped_up)
        sw_cpu_sampler_slow_down();
    *late = (struct sw_late_heartbeat){0};
}

/* Where there are too many places, the newest takes the last row over. */
static void count_place(struct sw_late_heartbeat *late, uint32_t stack, enum sw_wait_kind wait_kind)
{
    struct sw_blocked_place *place = late->places, *last = place + SW_MAX_BLOCKED_PLACES - 1;
    while (place < last && place->looks && place->stack != stack)
        place++;
    *place = (struct sw_blocked_place){stack, place->stack == stack ? place->looks + 1 : 1, wait_kind};
}

bool sw_late_heartbeat_look(struct sw_late_heartbeat *late)
{
    struct sw_blocked blocked;
    enum sw_activity activity = sw_thread_activity(late->tid, &blocked);
    enum sw_wait_kind kind = SW_CALL_KIND(SW_PEEK(late->thread->call.tag));
    late->looks++;
    if (activity != SW_RUNNING && sw_blocked_trace(late->thread, &trace) && trace.count) {
        count_place(late, sw_stack_intern(trace.frames, trace.count, trace.flags), kind);
    } else if (!late->sped_up) {
        /* Sampling speeds up only now, since many threads sleep for most of the time between beats. */
        late->sped_up = true;
        sw_cpu_sampler_speed_up();
    }
    sw_cpu_sampler_work(sw_now());
    sw_messages_collect();
    return late->samples || late->places->looks;
}

void sw_late_heartbeat_write(const struct sw_late_heartbeat *late, uint32_t incident,
                             const struct sw_heartbeat_head *head, uint64_t silent_ns)
{
    struct sw_thread_state_row rows[1 + SW_MAX_BLOCKED_PLACES] = {sw_thread_state(late->thread)};
    size_t count = 1;
    rows[0].role = SW_ROLE_CULPRIT;
    for (; count < SW_COUNT_OF(rows) && late->places[count - 1].looks; count++) {
        const struct sw_blocked_place *place = &late->places[count - 1];
        rows[count] = rows[0];
        rows[count].stack = sw_write_interned_stack(place->stack);
        rows[count].wait_kind = (uint8_t)place->wait_kind;
        rows[count].waited_ns = silent_ns / late->looks * place->looks;
    }
    sw_write_record(SW_RECORD_HEARTBEAT, incident, head, rows, count);
}

bool sw_any_thread_is_blocked_in_exit(void)
{
    SW_EACH_THREAD(thread)
        if (sw_thread_known(thread) && sw_blocked_trace(thread, &trace) && is_in_exit(&trace))
            return true;
    return false;
}
