#include "agent/watch/cases/missed_beats.h"

#include <string.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/program/heartbeats.h"
#include "agent/watch/cpu/late_heartbeat.h"
#include "agent/watch/cpu/pause_log.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/io/wait_targets.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/identity.h"
#include "analyzers/detect/heartbeat.h"

#define MAX_CASES 32
#define LOOKS_PER_DEADLINE 16
#define MIN_GAP (2 * SW_MILLISECOND)
#define WAIT_FOR_A_STACK SW_SECOND
#define MIN_UPDATE_GAP (10 * SW_SECOND)

/* A heartbeat as it was last seen. */
struct seen_heartbeat {
    struct sw_silence silence;
    struct sw_thread *thread; /* NULL unless a beat is expected */
    struct sw_thread *beater; /* the thread state that had `birth`; another thread may have reused it */
    uint32_t birth;
    uint64_t id, deadline_ns;
};

/* The case of one name. */
struct miss {
    struct sw_case incident;
    struct sw_heartbeat_head head;
    const struct seen_heartbeat *seen; /* the heartbeat that is late, or NULL */
    uint64_t beat_ns;                  /* that heartbeat's last beat */
    uint64_t report_at_ns;             /* the length of silence at which a report is due */
    uint64_t next_look_ns;
    struct sw_late_heartbeat late;
};

static struct {
    struct {
        struct miss misses[MAX_CASES];
        struct seen_heartbeat heartbeats[SW_MAX_HEARTBEATS];
    } * all; /* NULL until the program has a heartbeat */
    uint32_t count, unshown_incidents;
    struct sw_beat_look last_look; /* `beat_ns` is 0 in it */
    uint64_t gap_ns;
} beats;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator
#define EACH_MISS(miss)                                            \
    for (struct miss *miss = beats.all ? beats.all->misses : NULL; \
         miss && miss < beats.all->misses + MAX_CASES; miss++)
// NOLINTEND(bugprone-macro-parentheses)

static void begin(void)
{
    beats = (__typeof__(beats)){.last_look.time_ns = sw_process_began_ns(), .gap_ns = sw_look_gap_ns()};
    sw_late_heartbeats_reset();
}

static struct sw_thread *thread_born(uint32_t birth)
{
    SW_EACH_THREAD(thread)
        if (SW_PEEK(thread->birth) == birth)
            return thread;
    return NULL;
}

/* No beat is expected of a thread that has ended, or of one that beat before a fork. */
static void read_heartbeat(struct seen_heartbeat *seen, struct sw_heartbeat *heartbeat, uint64_t now)
{
    uint64_t id = heartbeat->id;
    uint32_t birth = heartbeat->birth;
    if (birth != seen->birth)
        seen->beater = thread_born(seen->birth = birth);
    struct sw_thread *thread = seen->beater;
    bool lives = id && thread && sw_thread_running(thread) && SW_PEEK(thread->birth) == birth;
    struct sw_beat_look look = {now, lives ? heartbeat->beat_ns : 0, sw_pause_log_stopped_ns()};
    sw_silence_look(&seen->silence, look, beats.gap_ns);
    seen->id = id;
    seen->deadline_ns = heartbeat->deadline_ns;
    seen->thread = look.beat_ns ? thread : NULL;
}

static struct miss *miss_named(const char *name)
{
    struct miss *spare = NULL;
    EACH_MISS(miss) {
        if (miss->incident.settings && strncmp(miss->head.name, name, sizeof miss->head.name) == 0)
            return miss;
        if (!miss->seen && (!spare || miss->incident.quiet_until_ns < spare->incident.quiet_until_ns))
            spare = miss;
    }
    if (!spare) {
        sw_note(SW_NOTE_FEATURE_OFF,
                "heartbeats of more than %d names were late at once, and some may not be reported",
                MAX_CASES);
        return NULL;
    }
    *spare = (struct miss){.incident = {.settings = &sw_agent.settings.kinds[SW_INCIDENT_STALL],
                                        .head.kind = SW_INCIDENT_STALL,
                                        .subject = spare->head.name}};
    memcpy(spare->head.name, name, sizeof spare->head.name - 1);
    return spare;
}

static uint64_t time_left(const struct seen_heartbeat *seen)
{
    return seen->deadline_ns - SW_MIN(seen->deadline_ns, seen->silence.ns);
}

/* Of the heartbeats that share a name, the case follows the one whose deadline comes first. */
static void suspect(const struct seen_heartbeat *seen, const char *name)
{
    struct miss *miss = miss_named(name);
    if (!miss || miss->incident.ongoing || !sw_case_may_open(&miss->incident) ||
        (miss->seen && time_left(miss->seen) <= time_left(seen)))
        return;
    sw_late_heartbeat_end(&miss->late);
    miss->seen = seen;
    miss->beat_ns = seen->silence.last.beat_ns;
    miss->report_at_ns = miss->head.deadline_ns = seen->deadline_ns;
    miss->next_look_ns = 0;
}

static void stop_following(struct miss *miss)
{
    sw_late_heartbeat_end(&miss->late);
    miss->seen = NULL;
}

static void report(struct miss *miss)
{
    struct sw_case *incident = &miss->incident;
    uint64_t silent_ns = miss->seen->silence.ns;
    sw_program_is_exiting = sw_program_is_exiting || sw_any_thread_is_blocked_in_exit();
    if (sw_program_is_exiting)
        return;
    incident->value = (double)silent_ns;
    incident->threshold = (double)miss->head.deadline_ns;
    beats.unshown_incidents += !incident->ongoing;
    sw_case_open(incident, SW_COUNTER_NONE, miss->beat_ns);
    sw_late_heartbeat_write(&miss->late, incident->number, &miss->head, silent_ns);
    if (miss->seen->thread)
        sw_wait_targets_write(incident->number,
                              &(struct sw_thread_state_row){.tid = (uint32_t)miss->seen->thread->tid}, 1);
    sw_late_heartbeat_end(&miss->late);
    sw_case_report(incident, 0);
    miss->report_at_ns =
        silent_ns + SW_MAX(SW_MAX(incident->settings->cooldown, MIN_UPDATE_GAP), miss->head.deadline_ns);
}

static bool has_resumed(const struct miss *miss)
{
    return miss->seen->silence.last.beat_ns != miss->beat_ns;
}

/* Evidence is gathered from half a deadline before a report is due. Returns when to come again. */
static uint64_t follow(struct miss *miss, uint64_t now)
{
    const struct seen_heartbeat *seen = miss->seen;
    if (has_resumed(miss))
        sw_case_close(&miss->incident, SW_PHASE_ENDED);
    if (has_resumed(miss) || sw_program_is_exiting) {
        stop_following(miss);
        return UINT64_MAX;
    }
    uint64_t silent_ns = seen->silence.ns,
             gap_ns = SW_MAX(miss->head.deadline_ns / LOOKS_PER_DEADLINE, MIN_GAP);
    if (silent_ns + miss->head.deadline_ns / 2 < miss->report_at_ns)
        return now + 2 * gap_ns;
    if (!miss->late.thread) {
        sw_threads_notice();
        sw_late_heartbeat_begin(&miss->late, seen->thread);
    }
    bool is_due = silent_ns >= miss->report_at_ns;
    if (is_due || now >= miss->next_look_ns) {
        miss->next_look_ns = now + gap_ns;
        bool has_stack = sw_late_heartbeat_look(&miss->late);
        if (is_due && (has_stack || silent_ns >= miss->report_at_ns + WAIT_FOR_A_STACK))
            report(miss);
    }
    return is_due ? miss->next_look_ns : SW_MIN(miss->next_look_ns, now + miss->report_at_ns - silent_ns);
}

static uint64_t work(const struct sw_watcher_tick *tick)
{
    uint64_t now = tick->now;
    uint32_t count = 0;
    struct sw_heartbeat *heartbeats = sw_heartbeats(&count);
    struct sw_beat_look last_look = beats.last_look;
    beats.last_look = (struct sw_beat_look){now, 0, sw_pause_log_stopped_ns()};
    if (!count || !sw_agent.settings.kinds[SW_INCIDENT_STALL].enabled)
        return UINT64_MAX;
    if (!beats.all && !(beats.all = sw_allocate(sizeof *beats.all))) {
        sw_note(SW_NOTE_FEATURE_OFF, "heartbeats are not watched, for lack of memory");
        return UINT64_MAX;
    }
    uint64_t next = now + sw_look_gap_ns();
    for (; beats.count < count; beats.count++)
        beats.all->heartbeats[beats.count].silence.last = last_look;
    for (uint32_t i = 0; i < count; i++) {
        struct seen_heartbeat *seen = &beats.all->heartbeats[i];
        read_heartbeat(seen, &heartbeats[i], now);
        uint64_t half = seen->deadline_ns / 2, silent_ns = seen->silence.ns;
        if (seen->id)
            next = SW_MIN(next, now + (silent_ns < half ? half - silent_ns : half));
        if (seen->thread && silent_ns >= half && !sw_program_is_exiting)
            suspect(seen, heartbeats[i].name);
    }
    EACH_MISS(miss)
        if (miss->seen)
            next = SW_MIN(next, follow(miss, now));
    /* Many heartbeats must not keep the watcher spinning. */
    next = SW_MAX(next, now + MIN_GAP);
    beats.gap_ns = next - now;
    return next;
}

void sw_missed_beats_show(struct sw_case *stall)
{
    stall->reported += beats.unshown_incidents;
    beats.unshown_incidents = 0;
    stall->state_elsewhere = SW_RULE_STATE_OFF;
    EACH_MISS(miss) {
        if (miss->incident.ongoing)
            stall->state_elsewhere = SW_RULE_STATE_ONGOING;
        stall->rising |= miss->late.thread != NULL;
    }
    for (uint32_t i = 0; i < beats.count; i++) {
        const struct seen_heartbeat *seen = &beats.all->heartbeats[i];
        if ((double)seen->silence.ns * stall->threshold > stall->value * (double)seen->deadline_ns) {
            stall->value = (double)seen->silence.ns;
            stall->threshold = (double)seen->deadline_ns;
        }
    }
}

void sw_missed_beats_finish(struct sw_case *stall)
{
    uint32_t count = 0;
    struct sw_heartbeat *heartbeats = sw_heartbeats(&count);
    for (uint32_t i = 0; i < beats.count; i++)
        read_heartbeat(&beats.all->heartbeats[i], &heartbeats[i], sw_now());
    EACH_MISS(miss)
        if (miss->seen && has_resumed(miss))
            sw_case_close(&miss->incident, SW_PHASE_ENDED);
    sw_missed_beats_show(stall);
}

bool sw_thread_has_heartbeat(const struct sw_thread *thread)
{
    for (uint32_t i = 0; i < beats.count; i++)
        if (beats.all->heartbeats[i].thread == thread)
            return true;
    return false;
}

bool sw_missed_beats_cover(uint64_t since_ns)
{
    uint64_t noticing_ns = 4 * sw_look_gap_ns();
    EACH_MISS(miss)
        if (miss->incident.ongoing ? miss->beat_ns + miss->head.deadline_ns + noticing_ns >= since_ns
                                   : miss->late.thread != NULL)
            return true;
    return false;
}

const struct sw_feature sw_feature_missed_beats = {.begin = begin, .work = work};
