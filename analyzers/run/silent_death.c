#include "analyzers/run/silent_death.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

#include "agent/abi/run.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/files.h"
#include "analyzers/base/output.h"
#include "analyzers/detect/memory_limit.h"
#include "analyzers/run/intended_kill.h"
#include "analyzers/run/listing.h"
#include "analyzers/run/sent_signals.h"

#define LATE_SECONDS 60
/* From the record that a live process writes each interval, to the start of the program that it becomes. */
#define MAX_EXEC_NS (2 * SW_SECOND_NS)
/* Readings that are closer together than this show no trend. */
#define TREND_NS (200 * SW_MILLISECOND_NS)

static bool is_violent(uint64_t signal)
{
    return signal == SIGKILL || signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
           signal == SIGFPE || signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

bool sw_is_continued_by(const struct sw_recording *recording, const struct sw_process_head *later)
{
    const struct sw_process_head *head = &recording->process.head;
    if (later->pid != head->pid || later->realtime_ns <= head->realtime_ns ||
        later->flags & SW_PROCESS_FORKED || (later->flags ^ head->flags) & SW_PROCESS_ROOT)
        return false;
    uint64_t last_ns = sw_recording_realtime(recording, recording->last_ns);
    if (later->realtime_ns + SW_MILLISECOND_NS < last_ns) /* both ran at once, in two pid namespaces */
        return false;
    if (head->start_ticks && later->start_ticks)
        return head->start_ticks == later->start_ticks;
    /* Older recordings have no start time. */
    return later->parent_pid == head->parent_pid &&
           later->realtime_ns <= last_ns + head->interval_ns + MAX_EXEC_NS;
}

bool sw_launcher_saw_end(const struct sw_run_facts *facts, const struct sw_process_head *head)
{
    return head->flags & SW_PROCESS_ROOT && sw_facts_count(facts, "root", "pid") == head->pid;
}

bool sw_may_have_been_killed(const struct sw_recording *recording)
{
    return recording->ending == SW_ENDING_UNKNOWN && recording->process.head.flags & SW_PROCESS_BLACK_BOX;
}

static bool was_at_limit(const struct sw_recording *recording)
{
    if (!recording->ticks.count)
        return false;
    const struct sw_tick *last = &recording->ticks.items[recording->ticks.count - 1], *earlier = NULL;
    SW_EACH(tick, &recording->ticks)
        if (tick->time_ns + TREND_NS <= last->time_ns && tick->values[SW_COUNTER_CGROUP_BYTES])
            earlier = tick;
    uint64_t charged = last->values[SW_COUNTER_CGROUP_BYTES];
    /* With one reading, the growth that is known is the process's own. */
    uint64_t own = MIN(charged, last->values[SW_COUNTER_ANONYMOUS_BYTES]);
    return sw_is_at_memory_limit(sw_fatal_limit(last),
                                 earlier ? earlier->values[SW_COUNTER_CGROUP_BYTES] : charged - own, charged);
}

/* If anything is missing, the end record may be among it. At the memory limit, though, a write waits for
 * memory, and the kill is apt to cut it short. */
static bool is_complete(const struct sw_run_facts *facts, const struct sw_recording *recording)
{
    const struct sw_read_status *status = &recording->status;
    size_t ticks = recording->ticks.count;
    return !status->refusal[0] && !status->damaged_bytes && (!status->cut_bytes || was_at_limit(recording)) &&
           !(ticks && recording->ticks.items[ticks - 1].values[SW_COUNTER_LOST_RECORDS]) &&
           !sw_facts_count(facts, "tally", "lost_records");
}

/* Returns false unless this is the very file that the agent read. */
static bool read_kills(const struct sw_recording *recording, uint64_t *kills)
{
    const struct sw_oom_kills_head *then = recording->oom_kills.head;
    char host[256] = "", text[512];
    gethostname(host, sizeof host - 1);
    int fd =
        then && strcmp(host, recording->process.host) == 0 ? sw_open_regular(recording->oom_kills.rows) : -1;
    if (fd < 0)
        return false;
    struct statfs system;
    struct stat file;
    bool same = fstatfs(fd, &system) == 0 &&
                (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC) &&
                fstat(fd, &file) == 0 && file.st_ino == then->inode;
    ssize_t length = same ? read(fd, text, sizeof text - 1) : 0;
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    const char *line = strstr(text, "\noom_kill ");
    *kills = line ? strtoull(line + strlen("\noom_kill "), NULL, 10) : 0;
    return line && *kills >= then->kills;
}

/* The cgroup does not last, so the answer is kept for a rebuild. */
static uint16_t oom_flags(struct sw_run_facts *facts, const struct sw_recording *recording, const char *file)
{
    uint64_t flags = sw_facts_death(facts, file), kills;
    if (!flags && read_kills(recording, &kills)) {
        bool late = (uint64_t)time(NULL) >
                    sw_recording_realtime(recording, recording->last_ns) / SW_SECOND_NS + LATE_SECONDS;
        bool rose = kills > ((const struct sw_oom_kills_head *)recording->oom_kills.head)->kills;
        flags = rose ? SW_DEATH_BY_OOM | (late ? SW_DEATH_LOOKED_LATE : 0) : SW_DEATH_NOT_BY_OOM;
        sw_facts_set_death(facts, file, flags);
    }
    flags &= SW_DEATH_BY_OOM | SW_DEATH_NOT_BY_OOM | SW_DEATH_LOOKED_LATE;
    return (uint16_t)(flags | (was_at_limit(recording) ? SW_DEATH_AT_LIMIT : 0));
}

bool sw_judge_death(struct sw_run_facts *facts, const struct sw_recording *recording, const char *file,
                    bool lost_child, struct sw_incident *death)
{
    const struct sw_process_head *head = &recording->process.head;
    bool witnessed = sw_launcher_saw_end(facts, head);
    uint64_t signal = witnessed ? sw_facts_count(facts, "root", "signal") : 0;
    if (witnessed ? !is_violent(signal)
                  : head->flags & SW_PROCESS_LEAVES_SILENTLY || !is_complete(facts, recording))
        return false;
    bool by_sigkill = !signal || signal == SIGKILL;
    uint16_t flags = by_sigkill ? oom_flags(facts, recording, file) : 0;
    if (by_sigkill && !(flags & SW_DEATH_BY_OOM) && sw_find_killer(facts, recording, file, lost_child).signal)
        return false;
    uint64_t last_ns = recording->last_ns;
    *death = (struct sw_incident){.number = UINT32_MAX,
                                  .head = {.kind = SW_INCIDENT_CRASH,
                                           .counter = SW_COUNTER_NONE,
                                           .value = (double)signal,
                                           .flags = flags,
                                           .began_ns = last_ns,
                                           .tripped_ns = last_ns,
                                           .captured_ns = last_ns},
                                  .phase = SW_PHASE_ENDED,
                                  .captures = 1,
                                  .first_captured_ns = last_ns,
                                  .changed_ns = last_ns,
                                  .revision = 1};
    return true;
}

static bool is_continued_in(int folder, const struct sw_recording *recording)
{
    struct sw_listing listing = {0};
    bool continued = false;
    sw_list_recordings(&listing, folder);
    SW_EACH(name, &listing.names) {
        if (continued || !sw_may_be_recording_of(*name, recording->process.head.pid))
            continue;
        struct sw_process_head other = sw_read_process_head(sw_reader_adopt(sw_file_open(folder, *name)));
        continued = sw_is_continued_by(recording, &other);
    }
    sw_listing_free(&listing);
    return continued;
}

/* A recording that was copied out of its run lacks the facts to be judged by. Returns -1 for such a one. */
static int open_folder_of(const char *path, const char *file)
{
    SW_AUTO_FREE char *given = sw_format("%.*s.", (int)(file - path), path);
    SW_AUTO_FREE char *real = realpath(given, NULL);
    return real && strcmp(basename(real), SW_RECORDINGS_FOLDER) == 0 ? sw_folder_open(AT_FDCWD, real) : -1;
}

bool sw_find_death(const struct sw_recording *recording, struct sw_incident *death, json_t **signals_sent)
{
    const char *file = basename(recording->path);
    int folder = sw_may_have_been_killed(recording) ? open_folder_of(recording->path, file) : -1;
    if (folder < 0)
        return false;
    struct sw_run_facts facts;
    sw_facts_load(&facts, folder, NULL);
    bool died = !is_continued_in(folder, recording) && sw_judge_death(&facts, recording, file, false, death);
    if (died) {
        SW_AUTO_FREE char *name = sw_format("%s" SW_ACTIONS_SUFFIX, file);
        json_t *actions = sw_json_load(folder, name);
        *signals_sent = sw_fatal_signals(actions, sw_recording_realtime(recording, recording->last_ns));
        json_decref(actions);
    }
    sw_facts_free(&facts);
    close(folder);
    return died;
}
