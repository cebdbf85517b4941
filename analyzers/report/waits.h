/* An incident's threads, with what each waits for and holds. Context: tool. */
#pragma once
#include "analyzers/report/diagnosis.h"

struct sw_lock {
    char *name;       /* its symbol, or else its address */
    const char *sort; /* "mutex" */
    size_t index;
    struct sw_waiter *holder;     /* NULL if unknown */
    const struct sw_trace *taken; /* NULL if unknown */
    uint8_t taken_flags;          /* SW_HELD_... */
    bool wanted;                  /* some thread waits for it */
};

struct sw_waiter {
    const struct sw_thread_state_row *row;
    struct sw_words name;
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

/* Raw text to free: its symbol, or else its address. */
char *sw_lock_name(const struct sw_diagnosis *diagnosis, uint64_t object);

/* Raw text to free: "charge  billing.c:114", with the callers up to `until` if that is not NULL. */
char *sw_lock_taken_text(const struct sw_lock *lock, const struct sw_function *until);

/* Adds thread, tid, waits_for, waited_ns, held_by and holds to `object`. */
void sw_waiter_json(json_t *object, const struct sw_waiter *thread);

/* Adds locks.dot and locks.svg, which leave out bystanders. */
void sw_waits_draw(const struct sw_waits *waits, struct sw_diagnosis *diagnosis);
