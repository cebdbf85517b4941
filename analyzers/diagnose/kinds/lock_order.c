/* An inversion: the orders that threads took locks in, and where. Its evidence is the deadlock that would be.
 */
#include <stdlib.h>

#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/waits.h"

static bool is_whole(const struct sw_waiter *thread)
{
    return thread->wants && thread->holds.count;
}

static void write_step(FILE *out, const char *verb, const struct sw_lock *lock, const struct sw_trace *trace)
{
    char *stack = trace ? sw_trace_own_text(trace, SW_FRAMES_SHOWN) : sw_copy_text("an unknown place");
    sw_text_line(out, "      %-5s %s in %s", verb, lock->name, stack);
    free(stack);
}

static void write_order(struct sw_diagnosis *diagnosis, const struct sw_waiter *thread)
{
    const struct sw_lock *first = thread->holds.items[0];
    fputc('\n', diagnosis->body);
    sw_text_line(diagnosis->body, "  \"%s\" (tid %u) took %s, then %s", thread->name.text, thread->row->tid,
                 first->name, thread->wants->name);
    write_step(diagnosis->body, "first", first, first->taken);
    write_step(diagnosis->body, "then", thread->wants, thread->trace);
    json_t *culprit = sw_add_culprit(diagnosis, thread->trace, 1);
    sw_waiter_json(culprit, thread);
    json_object_del(culprit, "waited_ns");
}

static char *summarise(const struct sw_waits *waits)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&text, &size);
    fprintf(out, "%zu threads took locks in orders that can deadlock", waits->thread_count);
    const char *separator = ": ";
    for (size_t i = 0; i < waits->thread_count && i < 3; i++) {
        const struct sw_waiter *thread = &waits->threads[i];
        if (!is_whole(thread))
            continue;
        char *place =
            sw_trace_place(thread->trace, (size_t)(sw_trace_owner(thread->trace) - thread->trace->frames));
        fprintf(out, "%s%s then %s in %s", separator, thread->holds.items[0]->name, thread->wants->name,
                place);
        free(place);
        separator = "; ";
    }
    fclose(out);
    return text;
}

void sw_diagnose_lock_order(struct sw_diagnosis *diagnosis)
{
    static const char advice[] =
        "Take these locks in one order everywhere, or release one before taking the next.";
    struct sw_waits waits;
    diagnosis->title = "LOCK ORDER";
    sw_waits_read(&waits, diagnosis);
    diagnosis->profile = (struct sw_profile){.unit = SW_UNIT_COUNT, .counted = "threads"};
    for (size_t i = 0; i < waits.thread_count; i++)
        sw_profile_add_in_thread(&diagnosis->profile, waits.threads[i].trace, 1, diagnosis->recording,
                                 waits.threads[i].row->tid);
    /* The first is the order that came last, and went against the others. */
    const struct sw_function *blamed =
        waits.thread_count ? sw_trace_owner(waits.threads->trace)->function : NULL;
    diagnosis->blame = sw_blame_on(&diagnosis->profile, blamed && !blamed->placeholder ? blamed : NULL);
    diagnosis->summary = summarise(&waits);
    diagnosis->headline = sw_format("%zu threads took locks in orders that can deadlock", waits.thread_count);
    for (size_t i = 0; i < waits.thread_count; i++)
        if (is_whole(&waits.threads[i]))
            write_order(diagnosis, &waits.threads[i]);
    sw_write_heading(diagnosis, advice);
    json_array_append_new(sw_json_array_at(diagnosis->details, "advice"), sw_json_text(advice));
    sw_waits_draw(&waits, diagnosis);
    sw_waits_free(&waits);
}
