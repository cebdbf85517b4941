/* Distinct stacks of named frames, each with the sum of its values. Context: tool. All zeros is an empty set.
 */
#pragma once
#include <stdbool.h>

#include "analyzers/base/map.h"
#include "analyzers/draw/flame.h"

struct sw_named_frame {
    const char *name, *module; /* the module is "" if it is not known */
    enum sw_frame_kind origin;
};

struct sw_stack_owner {
    const char *name; /* of the thread; "" if it is not known */
    uint32_t tid;     /* or 0 */
};

struct sw_stack_values {
    double value;
    double before; /* in a differential */
    double count;  /* of the samples or blocks that make up the value */
};

struct sw_set_stack {
    const uint32_t *frames; /* outermost first */
    size_t depth;
    uint32_t thread;
    uint32_t series; /* stacks of different series measure different things, and are never added */
    struct sw_stack_values sum;
};

typedef SW_ARRAY(uint32_t) sw_frame_list;

struct sw_stack_set {
    SW_ARRAY(struct sw_named_frame) frames;
    SW_ARRAY(struct sw_stack_owner) threads;
    SW_ARRAY(struct sw_set_stack) stacks;
    struct sw_interner frame_keys, thread_keys, stack_keys;
    char *key; /* room to compose one */
    size_t key_capacity;
};

/* These two give an index, and copy what they keep. */
uint32_t sw_set_frame(struct sw_stack_set *set, struct sw_named_frame frame);
uint32_t sw_set_thread(struct sw_stack_set *set, struct sw_stack_owner thread);
/* A frame that stands for no function, such as "[no stack]". */
uint32_t sw_set_placeholder(struct sw_stack_set *set, const char *name);
/* A frame without a function name: "[MODULE]", or "[unknown]" if the module is "". */
uint32_t sw_set_unnamed(struct sw_stack_set *set, const char *module, enum sw_frame_kind origin);

void sw_set_add(struct sw_stack_set *set, const struct sw_set_stack *stack);
/* The same with frames that are listed innermost first. It empties the list. */
void sw_set_add_backtrace(struct sw_stack_set *set, sw_frame_list *frames, struct sw_set_stack stack);
void sw_set_free(struct sw_stack_set *set);
