#include "agent/watch/cpu/regions.h"

#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/base/sort.h"
#include "agent/core/stacks/stacks.h"
#include "agent/core/state/agent.h"
#include "agent/watch/cpu/pause_log.h"
#include "agent/watch/record/writer.h"

#define REVIEW_GAP (200 * SW_MILLISECOND)

struct mark {
    uint64_t time_ns;
    uint32_t tid, stack;
    enum sw_mark kind;
    bool thread_gone;
};

static struct {
    struct sw_vector marks, open; /* `open` has each thread's begin that has no end yet */
    struct sw_vector rows;
    uint64_t reviewed_ns;
} regions;

void sw_regions_begin(void)
{
    memset(&regions, 0, sizeof regions);
    sw_regions_settle(sw_now(), true);
}

static bool marks_pauses(void)
{
    return sw_agent.settings.watch_between == SW_BETWEEN_PAUSE;
}

static void note_loss(void)
{
    sw_note(SW_NOTE_FEATURE_OFF, "the --begin and --end functions were called faster than they could be "
                                 "recorded, so some of what lay between them is missing or misplaced");
}

static void keep(struct sw_vector *marks, struct mark mark)
{
    struct mark *kept = SW_VECTOR_ADD(marks, struct mark);
    if (kept)
        *kept = mark;
    else
        note_loss();
}

void sw_regions_mark(enum sw_mark kind, uint32_t tid, uint64_t time_ns, const struct sw_backtrace *trace)
{
    struct mark mark = {.time_ns = time_ns, .tid = tid, .kind = kind};
    /* A pause is charged to the caller of the marked function. */
    if (kind == SW_MARK_BEGIN && marks_pauses() && trace && trace->count > 1)
        mark.stack = sw_stack_intern(trace->frames + 1, trace->count - 1, trace->flags);
    keep(&regions.marks, mark);
}

static void record(const struct mark *begin, uint64_t end_ns)
{
    if (marks_pauses()) {
        sw_pause_log_add((struct sw_pause_row){.start_ns = begin->time_ns,
                                               .span_ns = end_ns - begin->time_ns,
                                               .length_ns = end_ns - begin->time_ns,
                                               .count = 1,
                                               .cause = SW_PAUSE_MARKED,
                                               .stack = begin->stack});
        return;
    }
    struct sw_region_row *row = SW_VECTOR_ADD(&regions.rows, struct sw_region_row);
    if (row)
        *row = (struct sw_region_row){.start_ns = begin->time_ns, .end_ns = end_ns, .tid = begin->tid};
    else
        note_loss();
}

static void drop(struct mark *open)
{
    regions.open.size -= sizeof *open;
    *open = SW_VECTOR_ITEMS(&regions.open, struct mark)[SW_VECTOR_COUNT(&regions.open, struct mark)];
}

static void follow(const struct mark *mark)
{
    struct mark *open = NULL, *all = SW_VECTOR_ITEMS(&regions.open, struct mark);
    for (size_t i = 0; i < SW_VECTOR_COUNT(&regions.open, struct mark); i++)
        if (all[i].tid == mark->tid)
            open = &all[i];
    if (mark->kind == SW_MARK_LOST)
        note_loss();
    if (mark->kind == SW_MARK_BEGIN && !open)
        keep(&regions.open, *mark);
    if (mark->kind == SW_MARK_END && open)
        record(open, mark->time_ns);
    if (mark->kind != SW_MARK_BEGIN && open)
        drop(open);
}

/* An open region is written in pieces, since the process may be killed. An ended thread's last marks may
 * still be on their way, so it is dropped only at the next review. */
static void review_open(uint64_t until_ns)
{
    for (size_t i = SW_VECTOR_COUNT(&regions.open, struct mark); i--;) {
        struct mark *open = SW_VECTOR_ITEMS(&regions.open, struct mark) + i;
        if (!marks_pauses()) {
            record(open, until_ns);
            open->time_ns = until_ns;
        }
        if (open->thread_gone)
            drop(open);
        else
            open->thread_gone = SW_SYSCALL(tgkill, sw_agent.pid, open->tid, 0) < 0;
    }
    regions.reviewed_ns = until_ns;
}

static bool comes_before(const void *one, const void *other)
{
    const struct mark *a = one, *b = other;
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->kind < b->kind;
}

void sw_regions_settle(uint64_t until_ns, bool last)
{
    if (!*sw_agent.settings.watch_begin)
        return;
    struct mark *marks = SW_VECTOR_ITEMS(&regions.marks, struct mark);
    size_t count = SW_VECTOR_COUNT(&regions.marks, struct mark), done = 0;
    sw_sort_in_place(marks, count, sizeof *marks, comes_before);
    while (done < count && marks[done].time_ns < until_ns)
        follow(&marks[done++]);
    regions.marks.size -= done * sizeof *marks;
    if (done)
        memmove(marks, marks + done, regions.marks.size);

    bool reviews = last || until_ns - regions.reviewed_ns >= REVIEW_GAP;
    if (reviews)
        review_open(until_ns);
    /* Even an empty record tells a reader that samples count only within regions. */
    if (!marks_pauses() && (reviews || regions.rows.size))
        sw_write_record(SW_RECORD_REGIONS, 0, NULL, regions.rows.bytes,
                        SW_VECTOR_COUNT(&regions.rows, struct sw_region_row));
    regions.rows.size = 0;
}
