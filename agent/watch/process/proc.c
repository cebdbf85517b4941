#include "agent/watch/process/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/state/thread.h"

/* Where process_vm_readv is not to be had, a pipe does the copying. */
static bool by_pipe;
static int copy_pipe[2];
static int statm, pagemap;

void sw_proc_open(void)
{
    if (sw_proc_directory < 0)
        sw_proc_directory =
            (int)SW_SYSCALL(openat, AT_FDCWD, "/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    by_pipe = sw_agent.filtered;
    copy_pipe[0] = copy_pipe[1] = statm = pagemap = -1;
    /* pagemap cannot be opened once the program has changed its user. */
    if (sw_agent.filtered)
        pagemap = (int)SW_SYSCALL(openat, sw_proc_directory, "pagemap", O_RDONLY | O_CLOEXEC);
}

uint64_t sw_proc_start_ticks(void)
{
    enum { NAME_FIELD = 2, START_FIELD = 22 };
    char text[1024];
    sw_read_text(sw_proc_directory, "stat", text, sizeof text);
    const char *at = strrchr(text, ')');
    for (int field = NAME_FIELD; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? sw_take_number(&at, 10) : 0;
}

static int open_task(int tid, const char *name, int flags)
{
    char path[64];
    sw_put_text(path, sizeof path, "task/%d/%s", tid, name);
    return (int)SW_SYSCALL(openat, sw_proc_directory, path, O_RDONLY | O_CLOEXEC | flags);
}

static size_t read_by_pipe(char *to, uintptr_t from, size_t size)
{
    if (copy_pipe[0] < 0 && SW_SYSCALL(pipe2, copy_pipe, O_CLOEXEC | O_NONBLOCK) < 0)
        return 0;
    size_t done = 0;
    while (done < size) {
        size_t part = SW_MIN(size - done, SW_PAGE_SIZE - (from + done) % SW_PAGE_SIZE);
        long written = SW_SYSCALL(write, copy_pipe[1], from + done, part);
        if (written <= 0 || SW_SYSCALL(read, copy_pipe[0], to + done, written) != written)
            break;
        done += (size_t)written;
    }
    return done;
}

size_t sw_read_own_memory(void *to, uintptr_t from, size_t size)
{
    if (!by_pipe) {
        struct iovec local = {to, size}, remote = {(void *)from, size};
        long copied = SW_SYSCALL(process_vm_readv, sw_agent.watcher_tid, &local, 1, &remote, 1, 0);
        by_pipe = copied == -ENOSYS || copied == -EPERM || copied == -ESRCH;
        if (!by_pipe)
            return copied > 0 ? (size_t)copied : 0;
    }
    return read_by_pipe(to, from, size);
}

void sw_list_directory(int directory, bool (*visit)(int directory, const char *name, void *context),
                       void *context)
{
    char entries[4096] __attribute__((aligned(8))) = {0};
    for (long size; (size = SW_SYSCALL(getdents64, directory, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            at += entry->d_reclen;
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                !visit(directory, entry->d_name, context))
                return;
        }
}

/* Through a running thread: the main one may have ended, and the watcher has a table of its own. */
int sw_proc_open_descriptors(void)
{
    SW_EACH_THREAD(thread) {
        int directory = sw_thread_running(thread) ? open_task(thread->tid, "fd", O_DIRECTORY) : -ENOENT;
        if (directory != -ENOENT)
            return directory;
    }
    return -ENOENT;
}

static bool count_entry(int directory, const char *name, void *count)
{
    (void)directory, (void)name;
    ++*(uint64_t *)count;
    return true;
}

static void count_descriptors(uint64_t *count)
{
    /* Since Linux 6.2 the size is the count. */
    char path[32];
    struct stat facts = {0};
    sw_put_text(path, sizeof path, "task/%d/fd", sw_agent.pid);
    SW_SYSCALL(newfstatat, sw_proc_directory, path, &facts, 0);
    *count = (uint64_t)facts.st_size;
    int directory = *count ? -1 : sw_proc_open_descriptors();
    if (directory < 0)
        return;
    sw_list_directory(directory, count_entry, count);
    SW_SYSCALL(close, directory);
}

/* In pages: size, resident, and the part of that which is of files or shared. */
static void parse_statm(const char *text, struct sw_process_status *status)
{
    enum { SIZE, RESIDENT, SHARED, TEXT, LIBRARIES, DATA, FIELDS };
    uint64_t bytes[FIELDS];
    for (int i = 0; i < FIELDS; i++, text += *text == ' ')
        bytes[i] = sw_take_number(&text, 10) * SW_PAGE_SIZE;
    status->resident_bytes = bytes[RESIDENT];
    status->anonymous_bytes = bytes[RESIDENT] - bytes[SHARED];
    status->data_bytes = bytes[DATA];
}

void sw_proc_status(struct sw_process_status *status)
{
    if (statm < 0)
        statm = open_task(sw_agent.watcher_tid, "statm", 0);
    char text[128] = "";
    if (SW_SYSCALL(pread64, statm, text, sizeof text - 1, 0) > 0)
        parse_statm(text, status);
    else
        sw_note(SW_NOTE_FEATURE_OFF, "/proc cannot be read, so thread names and descriptors are unknown, and "
                                     "resident memory is its peak so far");

    /* The directory has a link for each thread, and the usual two. */
    struct stat tasks = {0};
    if (SW_SYSCALL(newfstatat, sw_proc_directory, "task", &tasks, 0) == 0 && tasks.st_nlink >= 3)
        status->threads = tasks.st_nlink - 3;
    count_descriptors(&status->descriptors);
}

/* Bits of an entry of pagemap. */
enum { PRESENT = 63, OF_A_FILE_OR_SHARED = 61 };

static bool read_pagemap(uintptr_t address, uint64_t *entries, size_t count)
{
    if (pagemap < 0)
        pagemap = open_task(sw_agent.watcher_tid, "pagemap", 0);
    size_t size = count * sizeof *entries;
    return pagemap >= 0 && SW_SYSCALL(pread64, pagemap, entries, size,
                                      address / SW_PAGE_SIZE * sizeof *entries) == (long)size;
}

bool sw_memory_is_private(uintptr_t address)
{
    uint64_t page = 0;
    return read_pagemap(address, &page, 1) && page >> PRESENT && !(page >> OF_A_FILE_OR_SHARED & 1);
}

bool sw_pages_present(uintptr_t start, size_t pages, uint8_t *present)
{
    /* systemd's usual filter kills for mincore. */
    if (!sw_agent.filtered)
        return SW_SYSCALL(mincore, start, pages * SW_PAGE_SIZE, present) == 0;
    uint64_t entries[512] = {0};
    for (size_t done = 0, part; done < pages; done += part) {
        part = SW_MIN(pages - done, SW_COUNT_OF(entries));
        if (!read_pagemap(start + done * SW_PAGE_SIZE, entries, part)) {
            sw_note(SW_NOTE_FEATURE_OFF,
                    "memory that the program maps itself is not counted, because it runs "
                    "under a seccomp filter and cannot read its own pagemap");
            return false;
        }
        for (size_t i = 0; i < part; i++)
            present[done + i] = (uint8_t)(entries[i] >> PRESENT);
    }
    return true;
}

bool sw_proc_is_ended_main_thread(int tid)
{
    char text[128];
    const char *end = tid == sw_agent.pid && sw_proc_read_task(tid, "stat", text, sizeof text) > 0
                          ? strrchr(text, ')')
                          : NULL;
    return end && end[1] && end[2] == 'Z';
}

void sw_proc_thread_name(int tid, char *out, size_t size)
{
    char name[SW_THREAD_NAME_SIZE + 2] = "";
    long length = sw_proc_read_task(tid, "comm", name, sizeof name);
    memcpy(out, name, SW_MIN(length > 0 ? (size_t)length - 1 : 0, size));
}
