#include "analyzers/read/words.h"

static const struct sw_wait_words waits[] = {
    [SW_WAIT_NONE] = {.object = "futex"},
    [SW_WAIT_MUTEX] = {"mutex", "mutex", "mutex", "waits for mutex", .key = "mutex"},
    [SW_WAIT_READ_LOCK] = {"read lock", "read lock", "read-write lock", "waits for read lock",
                           .key = "read_lock"},
    [SW_WAIT_WRITE_LOCK] = {"write lock", "write lock", "read-write lock", "waits for write lock",
                            .key = "write_lock"},
    [SW_WAIT_SPIN_LOCK] = {"spin lock", "spin lock", "spin lock", "spins for lock", .key = "spin_lock"},
    [SW_WAIT_ONCE] = {"once", "once control", .activity = "waits for once control", .key = "once"},
    [SW_WAIT_TIMED_LOCK] = {"timed lock", .activity = "waits with a timeout for lock", .key = "timed_lock"},
    [SW_WAIT_CONDITION] = {"condition", "mutex", .activity = "waits on a condition"},
    [SW_WAIT_TIMED_CONDITION] = {"timed condition", "mutex",
                                 .activity = "waits on a condition, with a timeout"},
    [SW_WAIT_JOIN] = {"join", "join", .activity = "waits for"},
    [SW_WAIT_SEMAPHORE] = {"semaphore", "semaphore", .activity = "waits for semaphore"},
    [SW_WAIT_BARRIER] = {"barrier", "barrier", .activity = "waits at barrier"},
    [SW_WAIT_READ] = {"read", .activity = "reads", .call = "a read from", .key = "read"},
    [SW_WAIT_WRITE] = {"write", .activity = "writes", .call = "a write to", .key = "write"},
    [SW_WAIT_OPEN] = {"open", .activity = "opens a file", .call = "an open of", .key = "open"},
    [SW_WAIT_CLOSE] = {"close", .activity = "closes a file", .call = "a close of", .key = "close"},
    [SW_WAIT_SYNC] = {"fsync", .activity = "syncs a file", .call = "an fsync of", .key = "sync"},
    [SW_WAIT_CONNECT] = {"connect", .activity = "connects", .call = "a connect to", .key = "connect"},
    [SW_WAIT_ACCEPT] = {"accept", .activity = "waits for a connection", .key = "accept"},
    [SW_WAIT_POLL] = {"poll", .activity = "polls"},
};

struct sw_wait_words sw_wait_words(unsigned kind)
{
    struct sw_wait_words words = kind < SW_COUNT_OF(waits) ? waits[kind] : (struct sw_wait_words){0};
    words.object = words.object ?: "lock";
    words.lock_type = words.lock_type ?: "lock";
    return words;
}

#define FUNCTION_NAME(id, name) [SW_FUNCTION_##id] = #name,

const char *sw_call_name(const struct sw_call_row *row)
{
    static const char *const functions[SW_FUNCTION_COUNT] = {SW_CALL_FUNCTIONS(FUNCTION_NAME)};
    if (row->function && row->function < SW_FUNCTION_COUNT)
        return functions[row->function];
    return sw_wait_words(row->wait_kind).key ?: "unknown";
}

struct sw_words sw_thread_label(const char *name, uint32_t tid, enum sw_label_style style)
{
    const char *quote = style == SW_LABEL_IN_PROSE ? "\"" : "";
    struct sw_words label;
    snprintf(label.text, sizeof label.text, "%s%.*s%s (%s%u)", quote, SW_THREAD_NAME_SIZE, name, quote,
             style == SW_LABEL_SHORT ? "" : "tid ", tid);
    return label;
}
