#include "analyzers/run/intended_kill.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/abi/kill_log.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/output.h"
#include "analyzers/base/proc.h"
#include "analyzers/base/text.h"

/* A process that went on recording for longer than this has survived the signal. */
#define DYING_NS (2 * SW_SECOND_NS)
/* The facts keep one number for a death: its flags, and above them the signal and the sender. */
#define SIGNAL_SHIFT 16
#define SENDER_SHIFT 24

static uint32_t namespace_of(const char *process)
{
    struct stat file;
    SW_AUTO_FREE char *path = sw_format("%s/ns/pid", process);
    return stat(path, &file) == 0 ? (uint32_t)file.st_ino : 0;
}

/* The first process of a namespace has lost its executable by the time that the others are killed. */
static bool is_living_init(const char *process)
{
    char line[256];
    SW_AUTO_FREE char *executable = sw_format("%s/exe", process);
    SW_AUTO_FREE char *path = sw_format("%s/status", process);
    FILE *status = readlink(executable, line, sizeof line) > 0 ? fopen(path, "re") : NULL;
    bool is_init = false;
    while (status && fgets(line, sizeof line, status))
        is_init |= strncmp(line, "NSpid:", strlen("NSpid:")) == 0 && strstr(line, "\t1\n");
    if (status)
        fclose(status);
    return is_init;
}

static bool namespace_has_ended(uint32_t namespace)
{
    glob_t processes;
    if (glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes) != 0)
        return false;
    bool lives = false;
    for (size_t i = 0; !lives && i < processes.gl_pathc; i++)
        lives = namespace_of(processes.gl_pathv[i]) == namespace && is_living_init(processes.gl_pathv[i]);
    globfree(&processes);
    return !lives;
}

static bool has_ended(uint32_t pid)
{
    struct sw_process_stat process;
    return !sw_process_stat((pid_t)pid, &process) || process.state == 'Z' || process.state == 'X';
}

static bool died_with_another(const struct sw_process_head *head, const struct sw_kin_head *kin)
{
    bool follows_parent = kin->parent_death_signal == SIGKILL;
    if (sw_same_namespace(kin->pid_namespace, namespace_of("/proc/self")))
        return follows_parent && has_ended(kin->parent);
    /* The parent of a namespace's first process cannot be seen from inside. */
    return head->pid == 1 ? follows_parent : namespace_has_ended(kin->pid_namespace);
}

struct victim {
    uint32_t pid;
    const struct sw_kin_head *kin;
    uint64_t started_ns, last_ns;
    bool vanished, lost_child;
};

/* Has no time if there is none. */
static struct sw_kill latest_kill(const struct sw_kill_log *log, const struct victim *victim)
{
    struct sw_kill latest = {0};
    for (size_t i = 0; i < SW_KILL_LOG_SLOTS; i++) {
        struct sw_kill kill = log->slots[i];
        bool is_suicide = kill.kind == SW_KILL_PROCESS && kill.sender == victim->pid;
        if (kill.time_ns > latest.time_ns && kill.time_ns >= victim->started_ns &&
            kill.time_ns + DYING_NS >= victim->last_ns && (kill.signal == SIGKILL) == victim->vanished &&
            (!is_suicide || (victim->vanished && victim->lost_child)) &&
            sw_kill_reaches(&kill, victim->pid, victim->kin))
            latest = kill;
    }
    return latest;
}

static struct sw_killer search(const struct sw_kill_log *log, const struct sw_recording *recording,
                               bool lost_child)
{
    const struct sw_process_head *head = &recording->process.head;
    struct victim victim = {.pid = head->pid,
                            .kin = &recording->kin,
                            .started_ns = recording->process.started_ns,
                            .last_ns = recording->last_ns,
                            .vanished = recording->ending == SW_ENDING_UNKNOWN ||
                                        recording->ending == SW_ENDING_RUNNING,
                            .lost_child = lost_child};
    struct sw_kill latest = latest_kill(log, &victim);
    if (!latest.time_ns && victim.vanished && died_with_another(head, victim.kin))
        return (struct sw_killer){.signal = SIGKILL};
    return (struct sw_killer){.pid = latest.sender, .signal = (uint8_t)latest.signal};
}

/* Anyone can make a file of the tally's name once its run has ended, so the owner is checked. */
static bool read_kill_log(const char *run_id, uid_t owner, struct sw_kill_log *log)
{
    SW_AUTO_FREE char *name = sw_format(SW_TALLY_PREFIX "%.*s", SW_RUN_ID_DIGITS, run_id);
    int folder = strchr(name, '/') ? -1 : open(SW_SHM_DIRECTORY, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    int tally = sw_file_open(folder, name);
    close(folder);
    if (tally < 0)
        return false;
    struct stat file;
    bool is_read = fstat(tally, &file) == 0 && (file.st_uid == owner || file.st_uid == 0) &&
                   pread(tally, log, sizeof *log, offsetof(struct sw_tally_file, kills)) == sizeof *log;
    close(tally);
    return is_read;
}

bool sw_run_killed_ring(const struct sw_ring *header, uid_t owner, uint64_t last_ns)
{
    SW_AUTO_FREE struct sw_kill_log *log = sw_alloc(1, sizeof *log);
    struct victim victim = {.pid = header->pid,
                            .kin = &header->kin,
                            .started_ns = header->started_ns,
                            .last_ns = last_ns,
                            .vanished = true};
    return read_kill_log(header->run_id, owner, log) && latest_kill(log, &victim).time_ns;
}

struct sw_killer sw_find_killer(struct sw_run_facts *facts, const struct sw_recording *recording,
                                const char *file, bool lost_child)
{
    uint64_t kept = sw_facts_death(facts, file);
    struct sw_killer killer = {.pid = (uint32_t)(kept >> SENDER_SHIFT),
                               .signal = (uint8_t)(kept >> SIGNAL_SHIFT)};
    if (killer.signal || !facts->kills || recording->process.started_ns < facts->kills->began_ns)
        return killer;
    killer = search(facts->kills, recording, lost_child);
    if (killer.signal)
        sw_facts_set_death(facts, file,
                           kept | (uint64_t)killer.signal << SIGNAL_SHIFT |
                               (uint64_t)killer.pid << SENDER_SHIFT);
    return killer;
}
