#include "injector/serve/fleet.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/map.h"
#include "analyzers/base/proc.h"
#include "analyzers/read/ring_meters.h"
#include "analyzers/run/intended_kill.h"
#include "injector/serve/labels.h"
#include "injector/watched.h"

#define MAX_ROUND_WAIT_MS 200
#define MAX_DEATH_MS 10000
#define CRASHES_KEPT_MS (15LL * 60 * 1000)
#define MAX_CRASHED_PROGRAMS 1024U

struct search {
    struct sw_fleet *fleet;
    int64_t began_ms;
    struct sw_map known; /* by inode */
};

static void free_member(struct sw_member *member)
{
    close(member->ring);
    free(member->name);
    free(member->labels);
    free(member);
}

bool sw_member_read(struct sw_member *member, int64_t round_began_ms)
{
    uint64_t version = 0;
    if (sw_now_ms() - round_began_ms > MAX_ROUND_WAIT_MS)
        sw_ring_read_at(member->ring, &version, sizeof version, offsetof(struct sw_ring, version));
    struct sw_ring_view view;
    if (version % 2 || sw_ring_read(member->ring, &view) != 0 || view.header.pid != member->pid)
        return false;
    memcpy(&member->view, &view, sizeof view);
    return true;
}

static void take_labels(const struct sw_fleet *fleet, struct sw_member *member)
{
    char text[SW_RING_LABELS_SIZE];
    sw_ring_read_labels(member->ring, &member->view.header, text);
    if (strlen(text) < sizeof member->own_labels && !sw_labels_fault(text, &(struct sw_label){0}))
        memcpy(member->own_labels, text, strlen(text));
    member->labels = sw_labels_of_program(member->view.header.program, member->own_labels, fleet->labels);
}

static void admit(void *context, const struct sw_shm_file *file)
{
    struct search *search = context;
    struct sw_fleet *fleet = search->fleet;
    if (sw_map_get(&search->known, file->stat.st_ino) || !sw_ring_has_magic(file->descriptor) ||
        !sw_shm_is_held(file->descriptor))
        return;
    struct sw_member *member = sw_alloc(1, sizeof *member);
    member->ring = fleet->members.count < SW_MAX_MEMBERS ? fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    /* The pid comes from the file's name, which a process cannot change through its mapping. */
    member->pid = (uint32_t)strtoul(file->name + strlen(SW_RING_PREFIX), NULL, 10);
    if (!sw_member_read(member, search->began_ms)) {
        fleet->left_out++;
        free_member(member);
        return;
    }
    struct sw_process_stat process;
    member->start_ticks = sw_process_stat((pid_t)member->pid, &process) ? process.start_ticks : 0;
    member->name = sw_copy_text(file->name);
    member->file = file->stat;
    take_labels(fleet, member);
    *sw_map_at(&search->known, file->stat.st_ino) = true;
    *SW_PUSH(&fleet->members) = member;
}

static struct sw_crashes *crashes_of(struct sw_fleet *fleet, const char *labels)
{
    struct sw_crashes *oldest = fleet->crashes.items;
    SW_EACH(crashes, &fleet->crashes) {
        if (strcmp(crashes->labels, labels) == 0)
            return crashes;
        if (crashes->latest_s < oldest->latest_s)
            oldest = crashes;
    }
    struct sw_crashes *fresh =
        fleet->crashes.count < MAX_CRASHED_PROGRAMS ? SW_PUSH(&fleet->crashes) : oldest;
    free(fresh->labels);
    *fresh = (struct sw_crashes){.labels = sw_copy_text(labels)};
    return fresh;
}

static bool still_runs(const struct sw_member *member)
{
    struct sw_process_stat process;
    return sw_process_stat((pid_t)member->pid, &process) && process.start_ticks == member->start_ticks &&
           process.state != 'Z' && process.state != 'X';
}

static bool was_killed_by_its_run(const struct sw_member *member)
{
    struct sw_ring header = member->view.header;
    sw_ring_read_at(member->ring, &header.kin, sizeof header.kin, offsetof(struct sw_ring, kin));
    return sw_run_killed_ring(&header, member->file.st_uid, member->view.latest.time_ns);
}

/* Counts a crash. False if it is too early to tell: a process that drops its ring without marking an end, and
 * lives on, has called exec by a raw system call. */
static bool judge_end(struct sw_fleet *fleet, const struct sw_member *member, int64_t now_ms)
{
    uint64_t end = SW_RING_END_PLAIN;
    sw_ring_read_at(member->ring, &end, sizeof end, offsetof(struct sw_ring, end));
    if (end == SW_RING_END_KILLED && still_runs(member))
        return now_ms - member->ended_ms > MAX_DEATH_MS;
    if ((end == SW_RING_END_KILLED && !was_killed_by_its_run(member)) || end == SW_RING_END_FAULT) {
        struct sw_crashes *crashes = crashes_of(fleet, member->labels);
        crashes->count++;
        crashes->latest_s = (double)time(NULL);
        crashes->needed_ms = now_ms;
    }
    return true;
}

static void retire_ended(struct sw_fleet *fleet, int64_t now_ms)
{
    size_t kept = 0;
    SW_EACH(member, &fleet->members) {
        (*member)->ended_ms = now_ms;
        if (sw_shm_is_held((*member)->ring))
            fleet->members.items[kept++] = *member;
        else
            *SW_PUSH(&fleet->dying) = *member;
    }
    fleet->members.count = kept;
    kept = 0;
    SW_EACH(member, &fleet->dying) {
        if (judge_end(fleet, *member, now_ms) || kept == SW_MAX_MEMBERS)
            free_member(*member);
        else
            fleet->dying.items[kept++] = *member;
    }
    fleet->dying.count = kept;
}

/* A count must not fall back to zero while its program runs. */
static void forget_old_crashes(struct sw_fleet *fleet, int64_t now_ms)
{
    size_t kept = 0;
    SW_EACH(crashes, &fleet->crashes) {
        for (size_t i = 0; now_ms - crashes->needed_ms > CRASHES_KEPT_MS && i < fleet->members.count; i++)
            if (strcmp(fleet->members.items[i]->labels, crashes->labels) == 0)
                crashes->needed_ms = now_ms;
        if (now_ms - crashes->needed_ms > CRASHES_KEPT_MS)
            free(crashes->labels);
        else
            fleet->crashes.items[kept++] = *crashes;
    }
    fleet->crashes.count = kept;
}

static int by_pid(const void *one, const void *other)
{
    const struct sw_member *a = *(struct sw_member *const *)one, *b = *(struct sw_member *const *)other;
    return a->pid != b->pid ? SW_COMPARE(a->pid, b->pid) : SW_COMPARE(a->file.st_ino, b->file.st_ino);
}

void sw_fleet_look(struct sw_fleet *fleet)
{
    int64_t now_ms = sw_now_ms();
    retire_ended(fleet, now_ms);
    struct search search = {.fleet = fleet, .began_ms = now_ms};
    SW_EACH(member, &fleet->members)
        *sw_map_at(&search.known, (*member)->file.st_ino) = true;
    SW_EACH(member, &fleet->dying)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): retire_ended leaves none that it has freed
        *sw_map_at(&search.known, (*member)->file.st_ino) = true;
    fleet->left_out = 0;
    sw_shm_each(SW_SHM_DIRECTORY, SW_RING_PREFIX, admit, &search);
    sw_map_free(&search.known);
    SW_SORT(&fleet->members, by_pid);
    forget_old_crashes(fleet, now_ms);
}

void sw_fleet_free(struct sw_fleet *fleet)
{
    SW_EACH(member, &fleet->members)
        free_member(*member);
    SW_EACH(member, &fleet->dying)
        free_member(*member);
    SW_EACH(crashes, &fleet->crashes)
        free(crashes->labels);
    free(fleet->members.items);
    free(fleet->dying.items);
    free(fleet->crashes.items);
}

struct sw_member *sw_fleet_find(const struct sw_fleet *fleet, pid_t pid)
{
    struct sw_ring_query query = sw_ring_query(pid, SW_MATCH_LAUNCHED);
    struct sw_member *found = NULL;
    enum sw_ring_match best = SW_MATCH_NONE;
    SW_EACH(member, &fleet->members) {
        enum sw_ring_match match =
            sw_match_ring(&query, (*member)->pid, (*member)->name, (*member)->file.st_ino);
        if (match > best) {
            found = *member;
            best = match;
        } else if (match == best && best == SW_MATCH_LAUNCHED) { /* neither of two children is the answer */
            found = NULL;
        }
    }
    return found;
}
