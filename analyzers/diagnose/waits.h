/* An incident's threads, with what each waits for and holds. Context: tool. */
#pragma once
#include "analyzers/diagnose/diagnosis.h"

/* A lock as one thread has it: one that several hold for reading is here once for each. */
struct sw_lock {
    char *name;                   /* its symbol, or else its address */
    uint8_t kind;                 /* how it is held */
    struct sw_lock *first, *next; /* among those that are the same lock */
    bool awaited;                 /* its "holder" is only the writer that has the next turn */
    size_t index;
    struct sw_waiter *holder;     /* NULL if unknown */
    const struct sw_trace *taken; /* NULL if unknown */
    uint8_t taken_flags;          /* SW_HELD_... */
    bool wanted;                  /* in the first: some thread waits for it */
};

struct sw_waiter {
    const struct sw_thread_state_row *row;
    struct sw_words name, label;
    const struct sw_trace *trace;
    struct sw_lock *wants;   /* or NULL */
    struct sw_waiter *owner; /* the thread it waits for, or NULL */
    SW_ARRAY(struct sw_lock *) holds;
};

struct sw_waits {
    struct sw_waiter *threads;
    size_t thread_count;
    SW_ARRAY(struct sw_lock *) locks;
};

void sw_waits_read(struct sw_waits *waits, struct sw_diagnosis *diagnosis);
void sw_waits_free(struct sw_waits *waits);

/* Raw text to free: the lock's symbol, or else its address. */
char *sw_lock_name(const struct sw_diagnosis *diagnosis, uint64_t object);

/* Raw text to free: "charge  billing.c:114", with the callers up to `until` if that is not NULL. */
char *sw_lock_taken_text(const struct sw_lock *lock, const struct sw_function *until);

/* Whether the thread had ended, or was not copied by a fork. */
bool sw_waiter_is_gone(const struct sw_waiter *thread);

/* Adds rows: what the thread waits for and where, and what it holds. `until` is as above. */
void sw_add_waiter(struct sw_diagnosis *diagnosis, const struct sw_waiter *thread,
                   const struct sw_function *until);

/* The function in which most of the profile's stacks wait, or NULL. */
const struct sw_function *sw_commonest_owner(struct sw_diagnosis *diagnosis);

/* Adds thread, tid, waits_for, waited_ns, held_by and holds to `object`. */
void sw_waiter_json(json_t *object, const struct sw_waiter *thread);

/* Sets the lock graph, which leaves out the locks that nobody waits for. */
void sw_add_lock_graph(const struct sw_waits *waits, struct sw_diagnosis *diagnosis);

/* Such as "reads from TCP to 10.0.0.7:5432 (descriptor 5)", to be freed; NULL if the thread did no such
 * thing. Also sets `target` and `fd` in `object`, unless that is NULL. */
char *sw_wait_target_text(struct sw_diagnosis *diagnosis, uint32_t tid, json_t *object);
