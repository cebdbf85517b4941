#include "agent/watch/record/ring_writer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/pages.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/core/threads/fatal.h"
#include "agent/core/threads/kills.h"
#include "agent/settings/named_rules.h"
#include "agent/watch/record/identity.h"

#define HOUR (3600 * SW_SECOND)

struct layout {
    struct sw_ring header;
    struct sw_request_slot request_slot;
    sw_ring_rule_names rule_names;
    struct sw_reading slots[];
};

/* The layout is kept here too: others can write the file. */
static struct {
    struct sw_ring *shared;
    uint32_t slot_count;
    uint64_t published;
    size_t size, meters_offset;
    bool failed;
    char path[80];
} ring;

/* Kept open for the meters, which may come when the file can no longer be reached by its path. */
int sw_ring_fd = -1;

void sw_ring_reset(void)
{
    memset(&ring, 0, sizeof ring);
    sw_ring_fd = -1;
}

static long map_new_file(void)
{
    sw_put_text(ring.path, sizeof ring.path, SW_SHM_DIRECTORY "/" SW_RING_PREFIX "%d-%08x", sw_agent.pid,
                (unsigned)sw_mix(sw_now()));
    long fd = SW_SYSCALL(openat, AT_FDCWD, ring.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fd;
    SW_SYSCALL(flock, fd, LOCK_SH);
    /* An unreserved page of a full file system would be a SIGBUS. */
    long result = SW_SYSCALL(fallocate, fd, 0, 0, ring.size);
    if (result == 0)
        result = SW_SYSCALL(mmap, NULL, ring.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    /* The mapping keeps the lock, and a child must not. */
    if (result > 0) {
        SW_SYSCALL(madvise, result, ring.size, MADV_DONTFORK);
        sw_ring_fd = (int)fd;
    } else {
        SW_SYSCALL(unlinkat, AT_FDCWD, ring.path, 0);
        SW_SYSCALL(close, fd);
    }
    return result;
}

/* What lies after the slots is written, not mapped, so that it takes no room until it is needed. */
static bool write_at(const void *bytes, size_t size, size_t offset)
{
    return SW_SYSCALL(pwrite64, sw_ring_fd, bytes, size, offset) == (long)size;
}

static void write_labels(const char *labels)
{
    size_t size = strlen(labels);
    ring.shared->labels_offset = ring.size;
    ring.shared->labels_size = size && write_at(labels, size, ring.size) ? size : 0;
    ring.shared->meters_offset = ring.meters_offset = ring.size + size;
}

static void write_meters(const struct sw_vector *meters)
{
    bool written = write_at(meters->bytes, meters->size, ring.meters_offset);
    ring.shared->meters_size = written ? meters->size : 0;
    if (!written)
        sw_note(SW_NOTE_FEATURE_OFF, "the program's meters are not live, because the ring could not grow");
}

void sw_ring_open(void)
{
    if (ring.shared || ring.failed)
        return;
    ring.slot_count = (uint32_t)SW_MIN(HOUR / sw_agent.settings.watch_interval + 1, SW_RING_MAX_SLOTS);
    ring.size = sizeof(struct layout) + ring.slot_count * sizeof(struct sw_reading);
    ring.published = 0;
    long mapped = map_new_file();
    if (mapped <= 0) {
        ring.failed = true;
        sw_note(SW_NOTE_FEATURE_OFF,
                "live counters are off, because no ring could be made in " SW_SHM_DIRECTORY ": %s",
                sw_error_text(mapped));
        return;
    }
    struct sw_ring *shared = ring.shared = (struct sw_ring *)mapped;
    shared->format = SW_RING_FORMAT;
    shared->slots_offset = offsetof(struct layout, slots);
    if (sw_agent.settings.kinds[SW_INCIDENT_MANUAL].enabled)
        shared->request_slot_offset = offsetof(struct layout, request_slot);
    shared->slot_count = ring.slot_count;
    shared->counter_count = SW_COUNTER_COUNT;
    shared->pid = (uint32_t)sw_agent.pid;
    shared->interval_ns = sw_agent.settings.watch_interval;
    shared->started_ns = sw_process_began_ns();
    shared->started_realtime_ns = sw_process()->realtime_ns;
    sw_put_text(shared->program, sizeof shared->program, "%s", sw_program_name());
    sw_put_text(shared->output, sizeof shared->output, "%s", sw_agent.run.directory);
    memcpy(shared->run_id, sw_agent.run.id, sizeof shared->run_id);
    shared->kin = sw_own_kin();
    write_labels(sw_agent.settings.watch_labels);
    if ((sw_process()->flags & (SW_PROCESS_BLACK_BOX | SW_PROCESS_LEAVES_SILENTLY)) == SW_PROCESS_BLACK_BOX)
        shared->end = SW_RING_END_KILLED;
    shared->rule_names_offset = offsetof(struct layout, rule_names);
    for (int slot = 0; slot < sw_named_rule_count(); slot++)
        sw_put_text(((struct layout *)shared)->rule_names[slot], SW_RULE_NAME_SIZE, "%s",
                    sw_named_rule_name(&sw_agent.settings, slot));
    atomic_store(&shared->magic, SW_RING_MAGIC);
}

void sw_ring_publish(const struct sw_reading *reading, const struct sw_ring_rule *rules, uint32_t rule_count,
                     const struct sw_vector *meters)
{
    struct sw_ring *shared = ring.shared;
    if (!shared)
        return;
    atomic_store(&shared->version, 2 * ring.published + 1);
    if (meters)
        write_meters(meters);
    ((struct layout *)shared)->slots[ring.published++ % ring.slot_count] = *reading;
    shared->published = ring.published;
    shared->rule_count = rule_count;
    memcpy(shared->rules, rules, rule_count * sizeof *rules);
    atomic_store(&shared->version, 2 * ring.published);
}

void sw_ring_set_kin(const struct sw_kin_head *kin)
{
    if (ring.shared)
        ring.shared->kin = *kin;
}

uint64_t sw_request_slot_read(struct sw_capture_request *request)
{
    const struct layout *file = (struct layout *)ring.shared;
    uint64_t ticket = file ? atomic_load(&file->request_slot.asked) : 0;
    if (!ticket)
        return 0;
    *request = file->request_slot.request;
    request->name[sizeof request->name - 1] = '\0';
    atomic_thread_fence(memory_order_acquire);
    return atomic_load(&file->request_slot.asked) == ticket ? ticket : 0;
}

void sw_request_slot_answer(uint64_t ticket, const struct sw_answer *answer)
{
    struct layout *file = (struct layout *)ring.shared;
    if (!file)
        return;
    file->request_slot.answer = *answer;
    atomic_store(&file->request_slot.answered, ticket);
}

void sw_ring_close(void)
{
    if (!ring.shared)
        return;
    bool crashed =
        sw_process()->flags & SW_PROCESS_BLACK_BOX && sw_is_fault(sw_death.signal) && !sw_death.intended;
    ring.shared->end = crashed ? SW_RING_END_FAULT : SW_RING_END_PLAIN;
    SW_SYSCALL(unlinkat, AT_FDCWD, ring.path, 0);
    sw_pages_unmap(ring.shared, ring.size);
    ring.shared = NULL;
    if (sw_ring_fd >= 0)
        SW_SYSCALL(close, sw_ring_fd);
    sw_ring_fd = -1;
}
