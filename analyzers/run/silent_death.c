#include "analyzers/run/silent_death.h"

#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

#include "analyzers/base/files.h"
#include "analyzers/report/state.h"

#define LATE_SECONDS 60
#define VERDICTS "deaths"

static bool is_violent(uint64_t signal)
{
    return signal == SIGKILL || signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
           signal == SIGFPE || signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static bool went_on_as_another(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    SW_EACH(other, &reporter->processes)
        if ((*other)->head.pid == process->head.pid && (*other)->head.realtime_ns > process->head.realtime_ns)
            return true;
    return false;
}

/* Otherwise its last word may be among what is missing. */
static bool is_whole(const struct sw_reporter *reporter, const struct sw_run_process *process)
{
    return !process->status.refusal[0] && !process->status.damaged_bytes && !process->status.cut_bytes &&
           !process->totals[SW_COUNTER_LOST_RECORDS] &&
           !sw_run_launch_count(reporter, "tally", "lost_records");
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
static uint16_t oom_flags(struct sw_reporter *reporter, const struct sw_run_process *process)
{
    const struct sw_recording *recording = process->recording;
    char *key = sw_text_safe(process->file, SW_TEXT_PLAIN);
    uint64_t flags = sw_run_launch_count(reporter, VERDICTS, key), kills;
    if (!flags && read_kills(recording, &kills)) {
        bool late = (uint64_t)time(NULL) >
                    sw_recording_realtime(recording, recording->last_ns) / 1000000000 + LATE_SECONDS;
        bool rose = kills > ((const struct sw_oom_kills_head *)recording->oom_kills.head)->kills;
        flags = rose ? SW_DEATH_BY_OOM | (late ? SW_DEATH_LOOKED_LATE : 0) : SW_DEATH_NOT_BY_OOM;
        sw_json_set_number(sw_json_object_at(reporter->launch, VERDICTS), key, (double)flags);
        reporter->launch_is_stale = true;
    }
    free(key);
    return (uint16_t)(flags & (SW_DEATH_BY_OOM | SW_DEATH_NOT_BY_OOM | SW_DEATH_LOOKED_LATE));
}

bool sw_run_judge_death(struct sw_reporter *reporter, struct sw_run_process *process, bool may_wait)
{
    struct sw_recording *recording = process->recording;
    uint32_t flags = process->head.flags;
    if (recording->ending != SW_ENDING_UNKNOWN || !(flags & SW_PROCESS_BLACK_BOX) ||
        went_on_as_another(reporter, process))
        return true;
    bool witnessed =
        flags & SW_PROCESS_ROOT && sw_run_launch_count(reporter, "root", "pid") == process->head.pid;
    if (flags & SW_PROCESS_ROOT && !witnessed && may_wait)
        return false;
    uint64_t signal = witnessed ? sw_run_launch_count(reporter, "root", "signal") : 0;
    if (witnessed ? !is_violent(signal) : flags & SW_PROCESS_LEAVES_SILENTLY || !is_whole(reporter, process))
        return true;
    uint64_t last_ns = recording->last_ns;
    *SW_PUSH(&recording->incidents) = (struct sw_incident){
        .number = UINT32_MAX,
        .head = {.kind = SW_INCIDENT_CRASH,
                 .counter = SW_COUNTER_NONE,
                 .value = (double)signal,
                 .flags = !signal || signal == SIGKILL ? oom_flags(reporter, process) : 0,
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
