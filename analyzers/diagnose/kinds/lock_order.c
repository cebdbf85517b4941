/* Locks taken in opposite orders: by which threads, and where. The evidence has the form of the deadlock that
 * could follow. */
#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/waits.h"

static bool is_whole(const struct sw_waiter *thread)
{
    return thread->wants && thread->holds.count;
}

static void describe_step(struct sw_diagnosis *diagnosis, const char *verb, const struct sw_lock *lock,
                          const struct sw_trace *trace)
{
    SW_AUTO_FREE char *stack =
        trace ? sw_trace_own_text(trace, SW_FRAMES_SHOWN) : sw_copy_text("an unknown place");
    sw_add_row(diagnosis, "    %-5s %s in %s", verb, lock->name, stack);
}

static void describe_order(struct sw_diagnosis *diagnosis, const struct sw_waiter *thread)
{
    const struct sw_lock *first = thread->holds.items[0];
    sw_add_paragraph(diagnosis);
    sw_add_row(diagnosis, "%s took %s, then %s", thread->label.text, first->name, thread->wants->name);
    describe_step(diagnosis, "first", first, first->taken);
    describe_step(diagnosis, "then", thread->wants, thread->trace);
    json_t *culprit = sw_add_culprit(diagnosis, thread->trace, 1);
    sw_waiter_json(culprit, thread);
    json_object_del(culprit, "waited_ns");
}

static char *summarise(const struct sw_waits *waits)
{
    struct sw_buffer text;
    FILE *out = sw_buffer_open(&text);
    fprintf(out, "%zu threads took locks in orders that can deadlock", waits->thread_count);
    const char *separator = ": ";
    for (size_t i = 0; i < waits->thread_count && i < 3; i++) {
        const struct sw_waiter *thread = &waits->threads[i];
        if (!is_whole(thread))
            continue;
        SW_AUTO_FREE char *place = sw_trace_place(thread->trace, sw_trace_owner_depth(thread->trace));
        fprintf(out, "%s%s then %s in %s", separator, thread->holds.items[0]->name, thread->wants->name,
                place);
        separator = "; ";
    }
    return sw_buffer_close(&text);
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
        sw_weigh_thread(diagnosis, waits.threads[i].trace, 1, waits.threads[i].row->tid);
    /* The first is the order that came last, and went against the others. */
    const struct sw_function *blamed =
        waits.thread_count ? sw_trace_owner(waits.threads->trace)->function : NULL;
    diagnosis->blame = sw_blame_on(&diagnosis->profile, blamed && !blamed->placeholder ? blamed : NULL);
    diagnosis->summary = summarise(&waits);
    diagnosis->headline = sw_format("%zu threads took locks in orders that can deadlock", waits.thread_count);
    for (size_t i = 0; i < waits.thread_count; i++)
        if (is_whole(&waits.threads[i]))
            describe_order(diagnosis, &waits.threads[i]);
    sw_add_advice(diagnosis, advice);
    sw_add_lock_graph(&waits, diagnosis);
    sw_waits_free(&waits);
}
