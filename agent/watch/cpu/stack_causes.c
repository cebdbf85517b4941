#include "agent/watch/cpu/stack_causes.h"

#include "agent/core/stacks/stacks.h"

#define CACHED_FRAMES 512U
#define MAX_FRAMES 64U

static struct listener {
    struct sw_cause *cause;
    uint32_t tid;
} listeners[SW_LISTENER_COUNT];

static uintptr_t function_of(uint64_t frame)
{
    static struct cached {
        uint64_t frame;
        uintptr_t function;
    } cache[CACHED_FRAMES];
    struct cached *cached = &cache[sw_mix(frame) % CACHED_FRAMES];
    if (cached->frame != frame)
        *cached = (struct cached){frame, sw_function_of(frame)};
    return cached->function;
}

/* A cut stack counts for its inner frames like any other, so deep stacks are all cut alike. */
static void add_frames(struct sw_cause *cause, const uint64_t *frames, uint32_t count, double weight)
{
    sw_cause_add_sample(cause, weight);
    for (uint32_t i = 0; i < SW_MIN(count, MAX_FRAMES); i++)
        sw_cause_add_key(cause, function_of(frames[i]));
}

void sw_cause_add_stack(struct sw_cause *cause, uint32_t stack, double weight)
{
    uint32_t id = sw_stack_settled(stack);
    add_frames(cause, id ? sw_stack_at(id)->frames : NULL, id ? sw_stack_at(id)->count : 0, weight);
}

void sw_cause_listen(enum sw_cpu_listener listener, struct sw_cause *cause, uint32_t tid)
{
    listeners[listener] = (struct listener){cause, tid};
}

void sw_causes_sampled(const struct sw_sample_row *sample, const struct sw_backtrace *trace)
{
    for (const struct listener *each = listeners; each < listeners + SW_LISTENER_COUNT; each++)
        if (each->cause && (!each->tid || each->tid == sample->tid))
            add_frames(each->cause, trace->frames, trace->count, (double)sample->weight);
}
