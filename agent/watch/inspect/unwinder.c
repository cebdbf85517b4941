#include "agent/watch/inspect/unwinder.h"

#include <string.h>

#include "agent/arch/call.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/inspect/unwind_probe.h"

#define MAX_LIVE_COPY SW_MIB
#define FOREIGN_LIVE_COPY (64 * SW_KIB)

/* A wrong guess at a frame pointer yields a word that only looks like a return address. */
static bool plausible(const struct sw_registers *at, const struct sw_loaded *module,
                      const struct sw_unwind_rule *rule)
{
    uintptr_t target;
    char byte;
    if (!module)
        return sw_read_memory(&byte, at->pc, sizeof byte) == sizeof byte;
    return !at->in_call || rule->flags & SW_UNWIND_SIGNAL || sw_follows_call(at->pc, &target);
}

static void hide(const struct sw_registers *at, struct sw_unwind_rule *rule)
{
    uintptr_t function = at->in_call ? 0 : sw_host->direct_call_at(at->pc);
    if (function)
        rule->frame = sw_module_frame(function);
    else
        rule->flags |= SW_UNWIND_HIDDEN;
}

static bool learn_rule(const struct sw_registers *at, uint32_t unloads, struct sw_unwind_rule *rule)
{
    uintptr_t address = at->pc - at->in_call;
    const struct sw_loaded *module = sw_module_at(address);
    /* A module loaded after the stack was copied may have the addresses of one that was unloaded. */
    if (module && !module->permanent && (int32_t)(module->first_seen - unloads) > 0)
        return false;
    sw_probe_rule(module, address, rule);
    if (!plausible(at, module, rule))
        return false;
    rule->frame = module ? SW_FRAME(module->id, address - module->bias) : SW_FRAME(SW_MODULE_NONE, address);
    if (module && module->permanent)
        rule->flags |= SW_UNWIND_PERMANENT;
    if (module && module->is_agent)
        hide(at, rule);
    sw_unwind_rules_add(at, rule);
    return true;
}

void sw_unwind(struct sw_backtrace *trace, struct sw_registers *registers, const struct sw_stack_window *copy,
               uint32_t unloads)
{
    sw_unwind_rules_forget_unloaded();
    struct sw_walk walk = {
        .registers = registers, .window = *copy, .frames = trace->frames, .count = trace->count};
    walk.stack_pointers = trace->stack_pointers;
    walk.distrust_unloadable = unloads != atomic_load(&sw_unloads);
    enum sw_walk_outcome outcome = sw_walk(&walk);
    struct sw_unwind_rule rule;
    while (outcome != SW_WALK_WHOLE && outcome != SW_WALK_CUT && learn_rule(registers, unloads, &rule)) {
        outcome = sw_walk_step(&walk, &rule);
        if (outcome == SW_WALK_NEEDS_RULE) {
            outcome = sw_walk(&walk);
            continue;
        }
        if (outcome == SW_WALK_NEEDS_MEMORY || outcome == SW_WALK_NEEDS_REGISTER) {
            trace->resumable_count = walk.count;
            rule.flags |= SW_UNWIND_DEAD_END;
            sw_walk_step(&walk, &rule);
        }
        break;
    }
    trace->count = walk.count;
    trace->flags = outcome == SW_WALK_WHOLE ? 0 : SW_STACK_CUT;
    trace->lacked_register = outcome == SW_WALK_NEEDS_REGISTER;
    trace->ran_out = outcome == SW_WALK_NEEDS_MEMORY;
}

void sw_unwind_message(struct sw_backtrace *trace, struct sw_message *message)
{
    trace->count = message->frame_count;
    trace->flags = message->outcome == SW_WALK_WHOLE ? 0 : SW_STACK_CUT;
    memcpy(trace->frames, message->frames, trace->count * sizeof *trace->frames);
    if (message->outcome == SW_WALK_WHOLE || message->outcome == SW_WALK_CUT)
        return;
    struct sw_stack_window copy = {message->copy_address, message->copy_size,
                                   (const char *)(message->frames + trace->count)};
    sw_unwind(trace, &message->registers, &copy, message->unloads);
}

static void unwind_one_stack(struct sw_backtrace *trace, struct sw_registers *registers,
                             const struct sw_thread *thread)
{
    uintptr_t sp = registers->value[SW_REG_SP];
    bool own = thread && sp < thread->stack_high && sp + MAX_LIVE_COPY >= thread->stack_low;
    size_t size = own ? SW_MIN(thread->stack_high - sp, MAX_LIVE_COPY) : FOREIGN_LIVE_COPY;
    char *bytes = sw_host->allocate(size);
    struct sw_stack_window copy = {sp, 0, bytes};
    /* A stack that has overflowed begins with pages that are not there. */
    while (bytes && copy.address - sp < size &&
           !(copy.size = sw_read_memory(bytes, copy.address, size - (copy.address - sp))))
        copy.address = (copy.address | (SW_PAGE_SIZE - 1)) + 1;
    sw_unwind(trace, registers, &copy, atomic_load(&sw_unloads));
    sw_host->release(bytes);
}

void sw_unwind_live(struct sw_backtrace *trace, struct sw_registers *registers,
                    const struct sw_thread *thread)
{
    trace->count = 0;
    /* A signal frame may lead to another stack. */
    for (int stacks = 0; stacks < 4; stacks++) {
        uintptr_t sp = registers->value[SW_REG_SP];
        unwind_one_stack(trace, registers, thread);
        if (!trace->ran_out || sp == registers->value[SW_REG_SP] || stacks == 3)
            return;
        trace->count = trace->resumable_count;
    }
}

void sw_backtrace_resume(struct sw_backtrace *trace, const struct sw_backtrace *rest)
{
    uint32_t added = SW_MIN(rest->count, SW_STACK_MAX_FRAMES - trace->resumable_count);
    memcpy(trace->frames + trace->resumable_count, rest->frames, added * sizeof *rest->frames);
    trace->count = trace->resumable_count + added;
    trace->flags = added < rest->count ? SW_STACK_CUT : rest->flags;
}

uintptr_t sw_function_of(uint64_t frame)
{
    uintptr_t address = sw_host->frame_address(frame);
    struct sw_unwind_rule rule;
    return sw_probe_rule(sw_module_at(address), address, &rule);
}

bool sw_still_in_call(const struct sw_caller *caller)
{
    uintptr_t return_address = 0;
    sw_read_memory(&return_address, sw_return_address_slot(caller), sizeof return_address);
    return return_address == caller->pc;
}
