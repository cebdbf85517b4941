#include "analyzers/diagnose/all_waiting.h"

#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/waits.h"

#define THREADS_SHOWN 50

/* A thread that joins only waits for the others, and one in a condition wait may be idle. */
enum suspicion { JOINS, MAY_BE_IDLE, WANTS_A_LOCK };

static enum suspicion suspicion_of(const struct sw_waiter *thread)
{
    uint8_t kind = thread->row->wait_kind;
    return kind == SW_WAIT_JOIN ? JOINS : kind == SW_WAIT_CONDITION ? MAY_BE_IDLE : WANTS_A_LOCK;
}

static void weigh(struct sw_diagnosis *diagnosis, const struct sw_waits *waits)
{
    enum suspicion highest = JOINS;
    diagnosis->profile = (struct sw_profile){.unit = SW_UNIT_COUNT, .counted = "threads"};
    for (size_t i = 0; i < waits->thread_count; i++)
        if (suspicion_of(&waits->threads[i]) > highest)
            highest = suspicion_of(&waits->threads[i]);
    for (size_t i = 0; i < waits->thread_count; i++)
        if (suspicion_of(&waits->threads[i]) == highest)
            sw_weigh_thread(diagnosis, waits->threads[i].trace, 1, waits->threads[i].row->tid);
    const struct sw_function *blamed = sw_commonest_owner(diagnosis);
    for (size_t i = 0; i < waits->thread_count; i++)
        if (suspicion_of(&waits->threads[i]) != highest)
            sw_weigh_thread(diagnosis, waits->threads[i].trace, 1, waits->threads[i].row->tid);
    diagnosis->blame = sw_blame_on(&diagnosis->profile, blamed);
}

static void describe_threads(struct sw_diagnosis *diagnosis, const struct sw_waits *waits)
{
    size_t listed = 0;
    for (int suspicion = WANTS_A_LOCK; suspicion >= JOINS; suspicion--)
        for (const struct sw_waiter *thread = waits->threads; thread < waits->threads + waits->thread_count;
             thread++) {
            if ((int)suspicion_of(thread) != suspicion)
                continue;
            sw_waiter_json(sw_add_culprit(diagnosis, thread->trace, 1), thread);
            if (listed++ >= THREADS_SHOWN)
                continue;
            sw_add_paragraph(diagnosis);
            sw_add_waiter(diagnosis, thread, NULL);
        }
    if (listed > THREADS_SHOWN)
        sw_add_row(diagnosis, "and %zu more, in report.json", listed - THREADS_SHOWN);
}

bool sw_diagnose_all_waiting(struct sw_diagnosis *diagnosis)
{
    const struct sw_evidence *states = sw_diagnosis_evidence(diagnosis, SW_RECORD_THREAD_STATES);
    if (!states || !states->row_count ||
        !(((const struct sw_thread_state_row *)states->rows)->flags & SW_STATE_ALL_WAITING))
        return false;
    struct sw_waits waits;
    sw_waits_read(&waits, diagnosis);
    weigh(diagnosis, &waits);
    const char *place = sw_blamed_place(diagnosis, "unknown code");
    bool ended = diagnosis->status == SW_STATUS_ENDED;
    if (waits.thread_count == 1)
        diagnosis->summary =
            sw_format("the only thread %s with no timeout, in %s", ended ? "waited" : "waits", place);
    else
        diagnosis->summary = sw_format("all %zu threads %s with no timeout; start by looking at %s",
                                       waits.thread_count, ended ? "waited" : "wait", place);
    describe_threads(diagnosis, &waits);
    sw_add_note(diagnosis, ended
                               ? "The program has moved since, so this was no deadlock."
                               : "No thread is left to wake another, but no cycle of owners can be proved.");
    if (!ended)
        sw_add_row(
            diagnosis,
            "This is a deadlock or a lost wake-up, unless the program means to wait for a signal handler.");
    sw_json_set_text(diagnosis->details, "activity", "standstill");
    sw_waits_free(&waits);
    return true;
}
