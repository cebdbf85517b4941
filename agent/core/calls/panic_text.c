#include "agent/core/calls/panic_text.h"

#include "agent/core/base/sandbox.h"
#include "agent/core/state/agent.h"

#define SEARCHED 160U /* the words follow the thread's name */
#define SAME_PANIC SW_SECOND

struct sw_panic_text sw_panic_text;

/* Returns what follows the first `word`, or NULL. */
static const char *after(const char *bytes, size_t size, const char *word)
{
    for (size_t start = 0; start < size; start++)
        for (size_t i = 0; start + i < size && bytes[start + i] == word[i];)
            if (!word[++i])
                return bytes + start + i;
    return NULL;
}

void sw_panic_text_take(const struct sw_thread *thread, const char *bytes, size_t size)
{
    struct sw_panic_text *panic = &sw_panic_text;
    size = SW_MIN(size, SEARCHED + sizeof panic->text);
    /* A sandbox may forbid the clock, and a write to /dev/null succeeds without reading its bytes. */
    if (!sw_agent_on() || sw_vfork_child_is_sandboxed || !sw_is_readable((uintptr_t)bytes, size))
        return;
    size_t searched = SW_MIN(size, SEARCHED);
    const char *text = after(bytes, searched, " panicked at ");
    bool continues = panic->thread == thread && sw_now() < panic->time_ns + SAME_PANIC;
    /* A panic that cannot unwind is followed by one of the runtime's own, which says less. */
    if (text && !(continues && after(bytes, searched, "core/src/panicking.rs"))) {
        *panic = (struct sw_panic_text){.thread = thread, .time_ns = sw_now()};
        size -= (size_t)(text - bytes);
        bytes = text;
    } else if (!continues) {
        return;
    }
    size_t used = SW_MIN(SW_PEEK(panic->size), sizeof panic->text);
    size = SW_MIN(size, sizeof panic->text - used);
    for (size_t i = 0; i < size; i++)
        SW_POKE(panic->text[used + i], bytes[i]);
    panic->size = used + size;
}
