#include "analyzers/read/ring_reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/abi/incidents.h"

#define MAX_ATTEMPTS 50
#define RETRY_US 1000
#define MAX_COUNTERS 4096U

bool sw_ring_read_at(int ring, void *into, size_t size, uint64_t offset)
{
    return pread(ring, into, size, (off_t)offset) == (ssize_t)size;
}

bool sw_ring_has_magic(int ring)
{
    uint64_t magic;
    return sw_ring_read_at(ring, &magic, sizeof magic, offsetof(struct sw_ring, magic)) &&
           magic == SW_RING_MAGIC;
}

bool sw_ring_read_slot(int ring, const struct sw_ring *header, uint64_t age, struct sw_ring_slot *slot)
{
    if (age >= header->published || age >= header->slot_count)
        return true;
    uint64_t stride = (1 + (uint64_t)header->counter_count) * sizeof(uint64_t);
    uint64_t position = (header->published - 1 - age) % header->slot_count;
    return sw_ring_read_at(ring, slot, MIN(stride, sizeof *slot), header->slots_offset + position * stride);
}

static int copy_ring(int ring, void *context)
{
    struct sw_ring_view *view = context;
    const struct sw_ring *header = &view->header;
    memset(view, 0, sizeof *view);
    if (!sw_ring_read_at(ring, &view->header, sizeof view->header, 0))
        return -EBADMSG;
    if (header->format > SW_RING_FORMAT)
        return -EPROTONOSUPPORT;
    if (header->rule_names_offset &&
        !sw_ring_read_at(ring, view->rule_names, sizeof view->rule_names, header->rule_names_offset))
        return -EBADMSG;
    bool sound = header->slots_offset >= sizeof *header && header->slot_count > 0 &&
                 header->counter_count <= MAX_COUNTERS && header->rule_count <= SW_RING_MAX_RULES;
    return sound && sw_ring_read_slot(ring, header, 0, &view->latest) &&
                   sw_ring_read_slot(ring, header, 1, &view->previous)
               ? 0
               : -EBADMSG;
}

const char *sw_ring_rule_name(const struct sw_ring_view *view, const struct sw_ring_rule *rule)
{
    return rule->kind == SW_INCIDENT_RULE ? view->rule_names[rule->name_slot] : sw_incidents[rule->kind].name;
}

static bool has_its_own_name(const struct sw_ring_view *view, const struct sw_ring_rule *rule,
                             uint32_t earlier)
{
    if (rule->name_slot >= SW_MAX_NAMED_RULES)
        return false;
    const char *name = view->rule_names[rule->name_slot];
    if (!sw_rule_name_is_valid(name, strnlen(name, SW_RULE_NAME_SIZE)))
        return false;
    for (const struct sw_ring_rule *other = view->header.rules; other < view->header.rules + earlier; other++)
        if (other->kind == SW_INCIDENT_RULE && strcmp(sw_ring_rule_name(view, other), name) == 0)
            return false;
    return true;
}

static void drop_what_is_unknown(struct sw_ring_view *view)
{
    struct sw_ring *header = &view->header;
    header->program[sizeof header->program - 1] = '\0';
    header->output[sizeof header->output - 1] = '\0';
    uint32_t kept = 0;
    for (uint32_t i = 0; i < header->rule_count; i++) {
        struct sw_ring_rule rule = header->rules[i];
        if (rule.kind < SW_INCIDENT_COUNT && rule.state <= SW_RULE_STATE_COOLDOWN &&
            rule.unit <= SW_UNIT_NS && isfinite(rule.value) && isfinite(rule.threshold) &&
            (rule.kind != SW_INCIDENT_RULE || has_its_own_name(view, &rule, kept)))
            header->rules[kept++] = rule;
    }
    header->rule_count = kept;
}

int sw_ring_copy_steadily(int ring, int (*copy)(int ring, void *context), void *context)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        uint64_t before, after;
        if (!sw_ring_read_at(ring, &before, sizeof before, offsetof(struct sw_ring, version)))
            return -EBADMSG;
        int result = copy(ring, context);
        if (result)
            return result;
        if (before % 2 == 0 &&
            sw_ring_read_at(ring, &after, sizeof after, offsetof(struct sw_ring, version)) && before == after)
            return 0;
        usleep(RETRY_US);
    }
    return -EAGAIN;
}

int sw_ring_read(int ring, struct sw_ring_view *view)
{
    int result = sw_ring_has_magic(ring) ? sw_ring_copy_steadily(ring, copy_ring, view) : -ENODATA;
    if (result == 0)
        drop_what_is_unknown(view);
    return result;
}

double sw_slot_rate(const struct sw_ring_slot *previous, const struct sw_ring_slot *latest,
                    enum sw_counter counter)
{
    if (!previous->time_ns || latest->time_ns <= previous->time_ns ||
        latest->counters[counter] < previous->counters[counter])
        return 0;
    return (double)(latest->counters[counter] - previous->counters[counter]) * 1e9 /
           (double)(latest->time_ns - previous->time_ns);
}

double sw_ring_rate(const struct sw_ring_view *view, enum sw_counter counter)
{
    return sw_slot_rate(&view->previous, &view->latest, counter);
}

void sw_shm_each(const char *directory, const char *prefix, void (*visit)(void *, const struct sw_shm_file *),
                 void *context)
{
    DIR *entries = opendir(directory);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
            continue;
        struct sw_shm_file file = {.directory = dirfd(entries), .name = entry->d_name};
        file.descriptor = openat(file.directory, file.name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (file.descriptor < 0)
            continue;
        if (fstat(file.descriptor, &file.stat) == 0 && S_ISREG(file.stat.st_mode) &&
            (file.stat.st_uid == geteuid() || geteuid() == 0))
            visit(context, &file);
        close(file.descriptor);
    }
    closedir(entries);
}

bool sw_shm_is_held(int descriptor)
{
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(descriptor, LOCK_UN);
    return false;
}
