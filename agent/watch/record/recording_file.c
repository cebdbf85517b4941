#include "agent/watch/record/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "agent/abi/limits_file.h"
#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/watch/process/proc.h"
#include "agent/watch/record/handover.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/record/trim.h"

#define RETRY_NS SW_SECOND
/* Percentages of max_disk. */
#define AIM 78U           /* for recordings and incidents' reports; the summary and profiles need the rest */
#define ASSURED_SHARE 15U /* for all recordings that still grow */
#define BLIND_SHARE 8U    /* for a process that cannot see the directory */
#define CALLS_SHARE 25U   /* for the CALLS records of all processes */
/* A recording that hardly grows is still checked after so many writes, since others may need its room. */
#define MAX_UNCHECKED_WRITES 64U

int sw_recording_fd = -1;

static struct {
    bool wanted, counted_unrecordable;
    uint64_t size, next_try_ns, trimmed, call_bytes;
    uint64_t next_check_size, unchecked_writes;
    char name[128]; /* empty if the reporter chose it */
} file;

void sw_recording_reset(void)
{
    memset(&file, 0, sizeof file);
    sw_recording_fd = -1;
}

void sw_recording_want(void)
{
    file.wanted = true;
}

bool sw_recording_wanted(void)
{
    return file.wanted;
}

uint64_t sw_recording_trimmed(void)
{
    return file.trimmed;
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        SW_SYSCALL(mkdirat, AT_FDCWD, path, 0700);
        *slash = '/';
    }
}

/* Overwrites `scratch`. */
static bool directory_is_foreign_link(char scratch[PATH_MAX])
{
    sw_put_text(scratch, PATH_MAX, "%s", sw_agent.run.directory);
    for (size_t length = strlen(scratch); length > 1 && scratch[length - 1] == '/';)
        scratch[--length] = 0;
    struct stat facts = {0};
    SW_SYSCALL(newfstatat, AT_FDCWD, scratch, &facts, AT_SYMLINK_NOFOLLOW);
    return S_ISLNK(facts.st_mode) && facts.st_uid != 0 && facts.st_uid != (uid_t)SW_SYSCALL(geteuid);
}

static long open_folder(void)
{
    static char path[PATH_MAX];
    if (directory_is_foreign_link(path))
        return -ELOOP;
    if (!sw_put_text(path, sizeof path, "%s/" SW_RECORDINGS_FOLDER, sw_agent.run.directory))
        return -ENAMETOOLONG;
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    long folder = SW_SYSCALL(openat, AT_FDCWD, path, flags);
    if (folder != -ENOENT || sw_agent.moved_root)
        return folder;
    /* The launcher made the directory, so if its parent is missing too, the process sees another file system.
     */
    if (sw_agent.run.has_launcher)
        SW_SYSCALL(mkdirat, AT_FDCWD, sw_agent.run.directory, 0700);
    else
        make_parents(path);
    SW_SYSCALL(mkdirat, AT_FDCWD, path, 0700);
    return SW_SYSCALL(openat, AT_FDCWD, path, flags);
}

static long create_in(long folder)
{
    char program[64];
    sw_file_name_of(program, sizeof program, sw_program_name());
    long fd = -EEXIST;
    for (unsigned serial = 1; fd == -EEXIST && serial < 100000; serial++) {
        if (serial == 1)
            sw_put_text(file.name, sizeof file.name, "%s-%d" SW_RECORDING_SUFFIX, program, sw_agent.pid);
        else
            sw_put_text(file.name, sizeof file.name, "%s-%d-%u" SW_RECORDING_SUFFIX, program, sw_agent.pid,
                        serial);
        fd = SW_SYSCALL(openat, folder, file.name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    }
    return fd;
}

static void state_limits(long folder)
{
    long fd = SW_SYSCALL(openat, folder, SW_LIMITS_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    char text[64];
    sw_put_text(text, sizeof text, "{\"max_disk\": %llu}\n",
                (unsigned long long)sw_agent.settings.watch_max_disk);
    if (SW_SYSCALL(pwrite64, fd, text, strlen(text), 0) != (long)strlen(text))
        SW_SYSCALL(unlinkat, folder, SW_LIMITS_FILE, 0);
    SW_SYSCALL(close, fd);
}

/* With `again`, reopens the file that an earlier watcher thread could not hand over. */
static int open_file(bool again)
{
    long folder = open_folder(), fd = folder;
    if (folder >= 0) {
        state_limits(folder);
        fd = again ? SW_SYSCALL(openat, folder, file.name, O_RDWR | O_NOFOLLOW | O_CLOEXEC)
                   : create_in(folder);
        SW_SYSCALL(close, folder);
    }
    if (fd < 0 && !again) {
        file.name[0] = '\0';
        int given = sw_ask_for_recording();
        fd = given >= 0 ? given : fd;
    }
    if (fd < 0)
        sw_agent.tally->last_error = (uint64_t)-fd;
    /* A reader holds the lock only for a moment, to see whether there is a writer. */
    for (int tries = 0; fd >= 0 && tries < 100 && SW_SYSCALL(flock, fd, LOCK_EX | LOCK_NB) == -EWOULDBLOCK;
         tries++)
        sw_nap(SW_MILLISECOND);
    return (int)fd;
}

static bool write_at(int fd, const char *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        long written = SW_SYSCALL(pwrite64, fd, bytes + done, size - done, offset + done);
        if (written <= 0) {
            sw_agent.tally->last_error = (uint64_t)-written;
            sw_note(SW_NOTE_FEATURE_OFF, "some records could not be written: %s", sw_error_text(written));
            SW_SYSCALL(ftruncate, fd, offset);
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

static bool time_to_try(void)
{
    uint64_t now = sw_now();
    if (now < file.next_try_ns)
        return false;
    file.next_try_ns = now + RETRY_NS;
    return true;
}

/* The open descriptor still reaches all that was written. */
static void restore_if_removed(void)
{
    struct stat facts = {.st_nlink = 1};
    SW_SYSCALL(newfstatat, sw_recording_fd, "", &facts, AT_EMPTY_PATH);
    int fresh = facts.st_nlink == 0 && time_to_try() ? open_file(false) : -1;
    if (fresh < 0)
        return;
    char piece[16 * SW_KIB];
    uint64_t copied = 0;
    for (long size; (size = SW_SYSCALL(pread64, sw_recording_fd, piece, sizeof piece, copied)) > 0 &&
                    write_at(fresh, piece, (size_t)size, copied);)
        copied += (uint64_t)size;
    SW_SYSCALL(close, sw_recording_fd);
    sw_recording_fd = fresh;
    file.size = copied;
    sw_note(SW_NOTE_INFO, "the recording was removed while in use, and has been written again");
}

static bool ready(void)
{
    if (sw_recording_fd >= 0)
        restore_if_removed();
    else if (file.wanted && time_to_try())
        sw_recording_fd = open_file(file.size > 0);
    if (sw_recording_fd < 0) {
        sw_agent.tally->unrecordable += file.wanted && !file.counted_unrecordable;
        file.counted_unrecordable |= file.wanted;
        return false;
    }
    file.next_try_ns = file.size ? file.next_try_ns
                                 : 0; /* a file that is removed for the first time is made again at once */
    struct sw_file_header header = {.format = SW_RECORDING_FORMAT};
    memcpy(header.magic, SW_RECORDING_MAGIC, sizeof header.magic);
    if (file.size == 0 && write_at(sw_recording_fd, (const char *)&header, sizeof header, 0))
        file.size = sizeof header;
    return file.size > 0;
}

bool sw_recording_append(const void *bytes, size_t size)
{
    if (!ready() || !write_at(sw_recording_fd, bytes, size, file.size))
        return false;
    file.size += size;
    return true;
}

struct usage {
    uint64_t bytes, growing; /* `growing` counts recordings */
    time_t growing_since;
};

static bool add_file(int folder, const char *name, void *context)
{
    struct usage *usage = context;
    struct stat facts = {0};
    SW_SYSCALL(newfstatat, folder, name, &facts, AT_SYMLINK_NOFOLLOW);
    usage->bytes += S_ISREG(facts.st_mode) ? (uint64_t)facts.st_size : 0;
    usage->growing += facts.st_mtime >= usage->growing_since && strstr(name, SW_RECORDING_SUFFIX);
    return true;
}

static void list(long parent, const char *name, bool (*visit)(int, const char *, void *), struct usage *usage)
{
    long folder = SW_SYSCALL(openat, parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return;
    sw_list_directory((int)folder, visit, usage);
    SW_SYSCALL(close, folder);
}

static bool add_report_file(int folder, const char *name, void *usage)
{
    return !sw_is_report_file(name) || add_file(folder, name, usage);
}

static bool add_incident(int folder, const char *name, void *usage)
{
    if (name[0] != '.')
        list(folder, name, add_report_file, usage);
    return true;
}

/* This recording's allowance: what the reports and the other recordings leave, but at least a part of an even
 * share. That may take the directory past its aim: the reporter then removes recordings that have ended, and
 * larger ones shrink. */
static uint64_t allowance(uint64_t percent)
{
    long folder = file.name[0] ? open_folder() : -1;
    if (folder < 0)
        return BLIND_SHARE * percent;
    uint64_t lately_ns = sw_clock(CLOCK_REALTIME) - 2 * sw_agent.settings.watch_interval;
    struct usage recordings = {.growing_since = (time_t)(lately_ns / SW_SECOND)}, reports = {0};
    sw_list_directory((int)folder, add_file, &recordings);
    list(folder, "../incidents", add_incident, &reports);
    SW_SYSCALL(close, folder);
    uint64_t others = reports.bytes + (recordings.bytes > file.size ? recordings.bytes - file.size : 0);
    uint64_t left = AIM * percent > others ? AIM * percent - others : 0;
    return SW_MAX(left, ASSURED_SHARE * percent / SW_MAX(recordings.growing, 1U));
}

static uint64_t share_of_calls(void)
{
    return sw_agent.settings.watch_max_disk / 100 * CALLS_SHARE;
}

bool sw_recording_calls_fit(uint64_t bytes)
{
    return sw_agent.tally->call_bytes + bytes <= share_of_calls();
}

/* With fewer calls than this, a trim would gain too little to be worth its cost. */
static bool has_many_calls(void)
{
    return file.call_bytes > share_of_calls() / 8;
}

bool sw_recording_has_room_for_calls(void)
{
    return sw_recording_calls_fit(0) || (has_many_calls() && sw_recording_fd >= 0);
}

void sw_recording_count_calls(uint64_t bytes)
{
    file.call_bytes += bytes;
    sw_agent.tally->call_bytes += bytes;
}

static void trim_by(uint64_t (*trim)(int, uint64_t *, uint64_t), uint64_t wanted)
{
    uint64_t before = file.size;
    file.trimmed += trim(sw_recording_fd, &file.size, wanted);
    sw_recording_count_calls(-SW_MIN(before - file.size, file.call_bytes));
}

static void halve_calls(void)
{
    uint64_t kept = SW_MIN(file.call_bytes, share_of_calls()) / 2;
    trim_by(sw_trim_calls, file.size - SW_MIN(file.call_bytes - kept, file.size));
    /* Calls that the trim did not find never reached the disk. */
    if (file.call_bytes > kept)
        sw_recording_count_calls(kept - file.call_bytes);
}

bool sw_recording_keep_small(void)
{
    uint64_t percent = sw_agent.settings.watch_max_disk / 100, size = file.size;
    if (has_many_calls() && !sw_recording_calls_fit(0))
        halve_calls();
    bool due = file.size >= file.next_check_size || ++file.unchecked_writes >= MAX_UNCHECKED_WRITES;
    if (!due || file.size < percent / 4)
        return file.size < size;
    uint64_t max_size = allowance(percent);
    /* Calls make way before any process has to give up anything else. */
    if (has_many_calls() && file.size > max_size / 4 * 3)
        halve_calls();
    bool too_large = file.size > max_size;
    if (too_large)
        trim_by(sw_trim_recording, max_size / 3 * 2);
    file.next_check_size = file.size + SW_MAX(max_size, file.size) / 32;
    file.unchecked_writes = 0;
    return too_large || file.size < size;
}
