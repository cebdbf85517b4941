/* How outputs name a thread, and what it waits for. Context: tool. */
#pragma once
#include "agent/abi/calls.h"
#include "agent/abi/records.h"
#include "analyzers/base/text.h"

struct sw_wait_words {
    const char *name;      /* "read lock", "fsync"; NULL for no wait, or an unknown one */
    const char *object;    /* what is waited for, before its name: "once control" */
    const char *lock_type; /* however it is taken: "read-write lock" */
    const char *activity;  /* of the thread: "waits at barrier"; NULL where `name` is */
    const char *call;      /* before the target of a call that can be slow: "a read from"; else NULL */
    const char *key;       /* in the call log, for the kinds that it has: "read_lock" */
};

/* `kind` is an enum sw_wait_kind from a recording, so any value is allowed. */
struct sw_wait_words sw_wait_words(unsigned kind);

/* "pread", or else the key of the call's kind. Never NULL. */
const char *sw_call_name(const struct sw_call_row *row);

enum sw_label_style {
    SW_LABEL_IN_PROSE, /* "worker" (tid 4250) */
    SW_LABEL_IN_LIST,  /* worker (tid 4250) */
    SW_LABEL_SHORT,    /* worker (4250) */
};

/* Raw text. `name` is as recorded, and need not end in a NUL. */
struct sw_words sw_thread_label(const char *name, uint32_t tid, enum sw_label_style style);
