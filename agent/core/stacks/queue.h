/* Messages from the program's threads to the watcher.
 * Each has a slot of its own, so a thread that stops half-way holds up no other, and a signal handler may
 * send while the thread it interrupted is sending. They arrive in no particular order. */
#pragma once
#include "agent/abi/records.h"
#include "agent/core/base/base.h"

enum sw_message_kind {
    SW_MESSAGE_SAMPLE,      /* `sample`, with the stack below */
    SW_MESSAGE_STACK,       /* a stack to finish and intern, for `ticket` */
    SW_MESSAGE_THREAD_NAME, /* of a thread that ended; in `frames` */
};

/* A sampled block stands for a fractional number of blocks. */
#define SW_WHOLE_BLOCK 256U

struct sw_amount {
    uint64_t bytes, blocks; /* the second in parts of SW_WHOLE_BLOCK; both wrap */
};

/* A heap block that the watcher adds to its site, once it has finished the stack. */
struct sw_late_block {
    struct sw_amount amount;
    uint64_t peak_number; /* just before it was allocated */
    int pid;              /* of the process that allocated it; 0 if it is not to be counted */
    int tid;
};

struct sw_message {
    uint8_t kind, event;
    uint8_t pool, slot;
    uint8_t outcome;   /* enum sw_walk_outcome of the walk so far */
    uint32_t capacity; /* bytes at `frames` */
    struct sw_sample_row sample;
    uint32_t ticket;
    _Atomic uint32_t *holder; /* where the ticket was stored for good, or NULL */
    struct sw_late_block block;
    uint32_t unloads; /* sw_unloads when it was taken */
    uint32_t frame_count;
    struct sw_registers registers; /* where the walk stopped */
    uintptr_t copy_address;
    size_t copy_size; /* the copy of the stack follows the frames */
    uint64_t frames[];
};

/* Context: hook. Once, before any other function here. */
bool sw_queue_create(void);

/* Context: signal. A message with room for `wanted` bytes; or else one with room for a whole stack's frames;
 * or NULL. */
struct sw_message *sw_queue_claim(size_t wanted);
void sw_queue_send(struct sw_message *message);
void sw_queue_discard(struct sw_message *message);
bool sw_queue_empty(void);

/* Context: watcher. Hands over each message that has been sent, then frees it. */
void sw_queue_drain(void (*receive)(struct sw_message *message));

/* Context: watcher. Gives back the room that is kept for bursts. */
void sw_queue_shrink(void);

/* Context: watcher, as the agent switches off. Unmaps every pool that is empty, for good. */
void sw_queue_close(void);

/* Context: hook, in the child of fork. Keeps the stacks that its tables still wait for. */
void sw_queue_forked(void);
