/* A stall: what keeps a thread from its event loop, or from its heartbeat. */
#include "analyzers/diagnose/all_waiting.h"
#include "analyzers/diagnose/baseline.h"
#include "analyzers/diagnose/sections.h"
#include "analyzers/diagnose/waits.h"

struct stall {
    const struct sw_thread_state_row *thread;  /* of a loop, with the stack of its poll */
    const struct sw_heartbeat_head *heartbeat; /* NULL for a loop */
    struct sw_words name, label;
    double turns, ns, blocked_ns;
    size_t samples;
    bool ended;
};

/* `states` may be NULL. */
static void weigh(struct sw_diagnosis *diagnosis, struct stall *stall, const struct sw_evidence *states)
{
    const struct sw_recording *recording = diagnosis->recording;
    const struct sw_incident *incident = diagnosis->incident;
    for (size_t i = 0; states && i < states->row_count; i++) {
        const struct sw_thread_state_row *row = (const struct sw_thread_state_row *)states->rows + i;
        stall->blocked_ns += (double)row->waited_ns;
        if (row->waited_ns)
            sw_weigh_thread(diagnosis, sw_diagnosis_trace(diagnosis, row->stack), (double)row->waited_ns,
                            row->tid);
    }
    SW_EACH(sample, &recording->samples[SW_EVENT_CPU])
        if (sample->tid == stall->thread->tid && sample->time_ns >= incident->head.began_ns &&
            sample->time_ns <= incident->head.captured_ns) {
            sw_weigh_thread(diagnosis, sw_diagnosis_trace(diagnosis, sample->stack), (double)sample->weight,
                            sample->tid);
            stall->samples++;
        }
    stall->ended = sw_incident_status(incident) == SW_STATUS_ENDED;
    stall->ns = incident->head.value;
    if (stall->ended && incident->changed_ns > incident->head.captured_ns)
        stall->ns += (double)(incident->changed_ns - incident->head.captured_ns);
}

static const char *activity(const struct sw_diagnosis *diagnosis, const struct stall *stall)
{
    return stall->blocked_ns > (diagnosis->profile.total + diagnosis->profile.suppressed) / 2 ? "blocked"
                                                                                              : "running";
}

static void summarise(struct sw_diagnosis *diagnosis, const struct stall *stall)
{
    const char *place = sw_blamed_place(diagnosis, "unknown code");
    SW_AUTO_FREE char *what =
        stall->heartbeat ? sw_format("heartbeat \"%.*s\"", SW_HEARTBEAT_NAME_SIZE, stall->heartbeat->name)
                         : sw_copy_text("the event loop");
    diagnosis->summary = sw_format("%s %s up %s for %s %s, %s", place, stall->ended ? "held" : "has held",
                                   what, stall->ended ? "about" : "at least",
                                   sw_format_duration(stall->ns).text, activity(diagnosis, stall));
}

static void describe_loop(struct sw_diagnosis *diagnosis, const struct stall *stall)
{
    const struct sw_trace *poll = sw_diagnosis_trace(diagnosis, stall->thread->stack);
    SW_AUTO_FREE char *where = sw_trace_text(poll, 0, SW_FRAMES_SHOWN);
    sw_add_fact(diagnosis, "thread", "%s had gone round its loop %s times", stall->label.text,
                sw_format_count(stall->turns).text);
    sw_add_fact(diagnosis, "loop", "%s", where);
    json_object_set_new(diagnosis->details, "loop", sw_trace_json(poll));
}

static void describe_heartbeat(struct sw_diagnosis *diagnosis, const struct stall *stall)
{
    SW_AUTO_FREE char *name = sw_format("%.*s", SW_HEARTBEAT_NAME_SIZE, stall->heartbeat->name);
    double deadline_ns = (double)stall->heartbeat->deadline_ns;
    sw_add_fact(diagnosis, "thread", "%s beat last, and the next beat was due within %s", stall->label.text,
                sw_format_duration(deadline_ns).text);
    sw_json_set_text(diagnosis->details, "heartbeat", name);
    sw_json_set_number(diagnosis->details, "deadline_seconds", deadline_ns / 1e9);
}

static void describe_evidence(struct sw_diagnosis *diagnosis, const struct stall *stall)
{
    sw_add_fact(diagnosis, "evidence", "seen blocked for %s, and %s CPU samples; shares are estimates",
                sw_format_duration(stall->blocked_ns).text, sw_format_count((double)stall->samples).text);
    sw_json_set_text(diagnosis->details, "thread", stall->name.text);
    sw_json_set_number(diagnosis->details, "tid", stall->thread->tid);
    sw_json_set_text(diagnosis->details, "activity", activity(diagnosis, stall));
    sw_json_set_number(diagnosis->details, "seconds", stall->ns / 1e9);
}

static void diagnose_thread(struct sw_diagnosis *diagnosis, struct stall stall,
                            const struct sw_evidence *states)
{
    stall.name = sw_thread_name(diagnosis->recording, stall.thread->tid, stall.thread->name);
    stall.label = sw_thread_label(stall.name.text, stall.thread->tid, SW_LABEL_IN_PROSE);
    weigh(diagnosis, &stall, states);
    sw_choose_blame(diagnosis);
    summarise(diagnosis, &stall);
    sw_add_blame(diagnosis);
    SW_AUTO_FREE char *target = sw_wait_target_text(diagnosis, stall.thread->tid, diagnosis->details);
    if (target)
        sw_add_fact(diagnosis, "blocked", "as it %s", target);
    if (stall.heartbeat)
        describe_heartbeat(diagnosis, &stall);
    else
        describe_loop(diagnosis, &stall);
    describe_evidence(diagnosis, &stall);
    if (diagnosis->profile.total > 0)
        sw_add_top_stacks(diagnosis);
    sw_add_counters(diagnosis);
    /* Where the loop blocked in the baseline is not on record, so only a running one can be compared. */
    const struct sw_incident_head *head = &diagnosis->incident->head;
    if (stall.blocked_ns == 0 && head->captured_ns > head->began_ns)
        sw_add_baseline_if_sampled(diagnosis, SW_EVENT_CPU, head->began_ns, stall.thread->tid,
                                   (double)(head->captured_ns - head->began_ns));
}

void sw_diagnose_stall(struct sw_diagnosis *diagnosis)
{
    diagnosis->title = "STALL";
    diagnosis->profile.unit = SW_UNIT_NS;
    const struct sw_evidence *loop = sw_diagnosis_evidence(diagnosis, SW_RECORD_LOOP);
    const struct sw_evidence *beat = sw_diagnosis_evidence(diagnosis, SW_RECORD_HEARTBEAT);
    if (beat && beat->row_count)
        diagnose_thread(diagnosis, (struct stall){.thread = beat->rows, .heartbeat = beat->head}, beat);
    else if (loop && loop->row_count)
        diagnose_thread(diagnosis,
                        (struct stall){.thread = loop->rows,
                                       .turns = (double)((const struct sw_loop_head *)loop->head)->turns},
                        sw_diagnosis_evidence(diagnosis, SW_RECORD_THREAD_STATES));
    else if (!sw_diagnose_all_waiting(diagnosis))
        diagnosis->summary = sw_copy_text("the program stalled, but the evidence is missing");
}
