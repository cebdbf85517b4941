#include "agent/watch/io/connections.h"

#include <poll.h>
#include <string.h>

#include "agent/core/base/text.h"
#include "agent/core/calls/descriptors.h"
#include "agent/core/calls/io_targets.h"
#include "agent/watch/cpu/threads.h"
#include "agent/watch/inspect/blocked.h"
#include "agent/watch/io/slow_calls.h"
#include "agent/watch/io/targets.h"
#include "agent/watch/process/proc.h"

#define POLLED_AT_ONCE 64U

struct descriptor {
    uint64_t used_ns;    /* of the latest survey that found it used; several rules take surveys */
    uint64_t awaited_ns; /* of the latest that found a thread or an epoll descriptor waiting on it */
};

struct survey {
    struct sw_targets targets;
    uint64_t now, opened_ns, used_ns;
    struct sw_pile_use use;
};

static struct sw_vector descriptors; /* by number */

static struct descriptor *descriptor_at(uint64_t fd)
{
    size_t count = SW_VECTOR_COUNT(&descriptors, struct descriptor);
    if (fd >= SW_MAX_IO_DESCRIPTORS ||
        (fd >= count && !sw_vector_extend(&descriptors, (fd + 1 - count) * sizeof(struct descriptor))))
        return NULL;
    return &SW_VECTOR_ITEMS(&descriptors, struct descriptor)[fd];
}

static void note_awaited(const struct survey *survey, uint64_t fd)
{
    struct descriptor *descriptor = descriptor_at(fd);
    if (descriptor)
        descriptor->awaited_ns = survey->now;
}

static void note_polled(const struct survey *survey, uintptr_t array, uint64_t count)
{
    struct pollfd polled[POLLED_AT_ONCE];
    for (uint64_t done = 0; done < SW_MIN(count, SW_MAX_IO_DESCRIPTORS); done += POLLED_AT_ONCE) {
        size_t size = SW_MIN(count - done, POLLED_AT_ONCE) * sizeof *polled;
        size = sw_read_memory(polled, array + done * sizeof *polled, size);
        for (size_t i = 0; i < size / sizeof *polled; i++)
            note_awaited(survey, (uint64_t)polled[i].fd);
    }
}

static bool is_poll(long call)
{
#ifdef SYS_poll /* newer processors have only ppoll */
    if (call == SYS_poll)
        return true;
#endif
    return call == SYS_ppoll;
}

static void note_threads(const struct survey *survey)
{
    SW_EACH_THREAD(thread) {
        struct sw_blocked blocked;
        int fd;
        if (!sw_thread_known(thread))
            continue;
        if (sw_blocked_transfer(thread->watch.tid, &fd))
            note_awaited(survey, (uint64_t)fd);
        else if (sw_thread_activity(thread->watch.tid, &blocked) == SW_BLOCKED && is_poll(blocked.call))
            note_polled(survey, blocked.arguments[0], blocked.arguments[1]);
    }
}

static bool note_registered(char *line, void *survey)
{
    if (!strncmp(line, "tfd:", strlen("tfd:"))) {
        const char *digits = line + strspn(line, "tfd: ");
        note_awaited(survey, sw_take_number(&digits, 10));
    }
    return true;
}

static bool note_epoll(int directory, const char *name, void *context)
{
    struct survey *survey = context;
    char path[32], room[4096];
    sw_put_text(path, sizeof path, "../fdinfo/%s", name);
    if (sw_target_kind(&survey->targets, (int)sw_take_number(&name, 10)) == SW_TARGET_EPOLL)
        sw_read_lines(directory, path, room, sizeof room, note_registered, survey);
    return true;
}

static bool sort_descriptor(int directory, const char *name, void *context)
{
    (void)directory;
    struct survey *survey = context;
    int fd = (int)sw_take_number(&name, 10);
    const struct sw_opener *opener = sw_opener_of((unsigned)fd);
    uint64_t opened_ns = opener && opener->stack ? SW_PEEK(opener->opened_ns) : 0;
    if (fd < SW_FIRST_TRACED_DESCRIPTOR || (opened_ns && opened_ns < survey->opened_ns))
        return true;
    /* The survey's table of sockets may be too old to know this one. */
    if (opened_ns > survey->now)
        return true;
    enum sw_target_kind kind = sw_target_kind(&survey->targets, fd);
    struct descriptor *descriptor =
        kind == SW_TARGET_OUTGOING || kind == SW_TARGET_ACCEPTED ? descriptor_at((uint64_t)fd) : NULL;
    if (descriptor && sw_io_target_take_use(fd))
        descriptor->used_ns = survey->now;
    /* A connection that is newer than the last survey has had no time to fall idle. */
    bool in_use = descriptor && (descriptor->used_ns > survey->used_ns || opened_ns > survey->used_ns ||
                                 (kind == SW_TARGET_ACCEPTED && descriptor->awaited_ns == survey->now));
    survey->use.in_use += in_use;
    survey->use.unused += !in_use;
    survey->use.abandoned += kind == SW_TARGET_ABANDONED;
    return true;
}

struct sw_pile_use sw_connections_survey(uint64_t opened_ns, uint64_t used_ns)
{
    struct survey survey = {.now = sw_now(), .opened_ns = opened_ns, .used_ns = used_ns};
    if (!sw_targets_open(&survey.targets))
        return survey.use;
    sw_threads_notice();
    note_threads(&survey);
    sw_list_directory(survey.targets.directory, note_epoll, &survey);
    int again = sw_proc_open_descriptors();
    if (again >= 0) {
        sw_list_directory(again, sort_descriptor, &survey);
        SW_SYSCALL(close, again);
    }
    sw_targets_close(&survey.targets);
    return survey.use;
}
