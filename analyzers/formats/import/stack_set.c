#include "analyzers/formats/import/stack_set.h"

#include <stdlib.h>
#include <string.h>

static void *room_for_key(struct sw_stack_set *set, size_t size)
{
    if (size > set->key_capacity) {
        set->key_capacity = 2 * size;
        set->key = sw_resize(set->key, set->key_capacity, 1);
    }
    return set->key;
}

uint32_t sw_set_frame(struct sw_stack_set *set, struct sw_named_frame frame)
{
    size_t name_size = strlen(frame.name) + 1;
    size_t module_size = strlen(frame.module) + 1;
    char *key = room_for_key(set, name_size + module_size + 1);
    memcpy(key, frame.name, name_size);
    memcpy(key + name_size, frame.module, module_size);
    key[name_size + module_size] = (char)frame.origin;
    size_t index = sw_intern(&set->frame_keys, key, name_size + module_size + 1);
    if (index == set->frames.count) {
        const char *kept = set->frame_keys.keys.items[index].bytes;
        *SW_PUSH(&set->frames) = (struct sw_named_frame){kept, kept + name_size, frame.origin};
    }
    return (uint32_t)index;
}

uint32_t sw_set_thread(struct sw_stack_set *set, struct sw_stack_owner thread)
{
    size_t name_size = strlen(thread.name) + 1;
    char *key = room_for_key(set, name_size + sizeof thread.tid);
    memcpy(key, thread.name, name_size);
    memcpy(key + name_size, &thread.tid, sizeof thread.tid);
    size_t index = sw_intern(&set->thread_keys, key, name_size + sizeof thread.tid);
    if (index == set->threads.count)
        *SW_PUSH(&set->threads) =
            (struct sw_stack_owner){set->thread_keys.keys.items[index].bytes, thread.tid};
    return (uint32_t)index;
}

uint32_t sw_set_placeholder(struct sw_stack_set *set, const char *name)
{
    return sw_set_frame(set, (struct sw_named_frame){name, "", SW_FRAME_KIND_OTHER});
}

uint32_t sw_set_unnamed(struct sw_stack_set *set, const char *module, enum sw_frame_kind origin)
{
    if (!*module)
        return sw_set_frame(set, (struct sw_named_frame){"[unknown]", "", origin});
    char *name = *module == '[' ? sw_copy_text(module) : sw_format("[%s]", module);
    uint32_t frame = sw_set_frame(set, (struct sw_named_frame){name, module, origin});
    free(name);
    return frame;
}

void sw_set_add(struct sw_stack_set *set, const struct sw_set_stack *stack)
{
    size_t size = (stack->depth + 2) * sizeof(uint32_t);
    uint32_t *key = room_for_key(set, size);
    memcpy(key, stack->frames, stack->depth * sizeof *key);
    key[stack->depth] = stack->thread;
    key[stack->depth + 1] = stack->series;
    size_t index = sw_intern(&set->stack_keys, key, size);
    if (index == set->stacks.count) {
        *SW_PUSH(&set->stacks) = *stack;
        set->stacks.items[index].frames = set->stack_keys.keys.items[index].bytes;
        return;
    }
    struct sw_stack_values *sum = &set->stacks.items[index].sum;
    sum->value += stack->sum.value;
    sum->before += stack->sum.before;
    sum->count += stack->sum.count;
}

void sw_set_add_backtrace(struct sw_stack_set *set, sw_frame_list *frames, struct sw_set_stack stack)
{
    if (!frames->count)
        *SW_PUSH(frames) = sw_set_placeholder(set, "[no stack]");
    for (size_t low = 0, high = frames->count - 1; low < high; low++, high--) {
        uint32_t inner = frames->items[low];
        frames->items[low] = frames->items[high];
        frames->items[high] = inner;
    }
    stack.frames = frames->items;
    stack.depth = frames->count;
    sw_set_add(set, &stack);
    frames->count = 0;
}

void sw_set_free(struct sw_stack_set *set)
{
    free(set->frames.items);
    free(set->threads.items);
    free(set->stacks.items);
    sw_interner_free(&set->frame_keys);
    sw_interner_free(&set->thread_keys);
    sw_interner_free(&set->stack_keys);
    free(set->key);
    *set = (struct sw_stack_set){0};
}
