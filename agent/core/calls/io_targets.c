#include "agent/core/calls/io_targets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "agent/core/base/pages.h"
#include "agent/core/state/agent.h"

#define FREE_ENTRIES 256U
#define SLOTS (2 * SW_MAX_IO_TARGETS)
#define INDEX_MASK ((uint64_t)SW_MAX_IO_TARGETS - 1)

_Atomic(void *) sw_io_descriptors;
static _Atomic uint64_t slots[SLOTS]; /* a key above an index */
static struct sw_io_target targets[SW_MAX_IO_TARGETS];
static _Atomic uint32_t last_index;

struct identity {
    mode_t mode;
    bool accepted;
    union {
        struct sockaddr_storage any;
        struct sockaddr_in ip; /* the port is at the same place in IPv6 */
    } address;
};

static uint32_t *descriptor_made(int fd)
{
    if (!sw_agent.short_of_space)
        sw_pages_once(&sw_io_descriptors, SW_MAX_IO_DESCRIPTORS * sizeof(uint32_t));
    return sw_io_descriptor(fd);
}

void sw_io_target_reset(int fd, uint32_t hint)
{
    uint32_t *state = hint && sw_agent_on() ? descriptor_made(fd) : sw_io_descriptor(fd);
    if (state && SW_PEEK(*state) != hint)
        SW_POKE(*state, hint);
}

static uint64_t hash_of(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t i = 0; i < size; i++)
        hash = hash * 131 + ((const uint8_t *)bytes)[i];
    return sw_mix(hash);
}

uint64_t sw_io_path_hash(const char *path)
{
    return hash_of(path, strlen(path));
}

static char *put_number(char *out, unsigned number, unsigned base, char after)
{
    unsigned place = 1;
    while (number / place >= base)
        place *= base;
    for (; place; place /= base)
        *out++ = "0123456789abcdef"[number / place % base];
    *out = after;
    return out + 1;
}

static unsigned big_endian_at(const void *place)
{
    const uint8_t *bytes = place;
    return (unsigned)bytes[0] << 8 | bytes[1];
}

/* Without printf, which needs more stack than a hook may have. */
void sw_io_name_address(const void *address, char out[SW_IO_TARGET_SIZE])
{
    const struct sockaddr_in *ip4 = address;
    const struct sockaddr_in6 *ip6 = address;
    const char *path = ((const struct sockaddr_un *)address)->sun_path;
    if (ip4->sin_family == AF_INET) {
        for (size_t i = 0; i < 4; i++)
            out = put_number(out, ((const uint8_t *)&ip4->sin_addr)[i], 10, i < 3 ? '.' : ':');
        put_number(out, big_endian_at(&ip4->sin_port), 10, '\0');
    } else if (ip4->sin_family == AF_INET6) {
        *out++ = '[';
        for (size_t i = 0; i < 8; i++)
            out = put_number(out, big_endian_at(&ip6->sin6_addr.s6_addr[2 * i]), 16, i < 7 ? ':' : ']');
        put_number(stpcpy(out, ":"), big_endian_at(&ip6->sin6_port), 10, '\0');
    } else if (ip4->sin_family == AF_UNIX && (path[0] || path[1])) {
        stpcpy(stpcpy(out, path[0] ? "" : "@"), path + !path[0]);
    } else {
        stpcpy(out, "an unnamed peer");
    }
}

/* A key for the descriptor's target; 0 if it is not open. The connections that one listener accepted share a
 * key. */
static uint64_t identify(int fd, uint32_t hint, struct identity *identity)
{
    struct stat facts = {0};
    if (SW_SYSCALL(newfstatat, fd, "", &facts, AT_EMPTY_PATH | AT_STATX_DONT_SYNC) &&
        SW_SYSCALL(newfstatat, fd, "", &facts, AT_EMPTY_PATH))
        return 0;
    identity->mode = facts.st_mode;
    if (S_ISSOCK(facts.st_mode)) {
        socklen_t size = sizeof identity->address - 1;
        identity->accepted =
            hint == SW_HINT_ACCEPTED || SW_SYSCALL(getpeername, fd, &identity->address, &size);
        if (identity->accepted)
            SW_SYSCALL(getsockname, fd, &identity->address, &size);
        return hash_of(&identity->address, SW_MIN(size, sizeof identity->address)) ^
               sw_mix(identity->accepted + 1U);
    }
    /* Inode numbers are reused, which the path tells apart. */
    return sw_mix(sw_mix(sw_mix(facts.st_dev) ^ facts.st_ino) ^ hint);
}

static void name_target(int fd, const struct identity *identity, struct sw_io_target *target)
{
    char *name = target->name;
    if (S_ISSOCK(identity->mode)) {
        sw_io_name_address(&identity->address,
                           stpcpy(name, identity->accepted ? "sockets on " : "socket to "));
        return;
    }
    char link[48];
    put_number(stpcpy(link, "/proc/thread-self/fd/"), (unsigned)fd, 10, '\0');
    long length = SW_SYSCALL(readlinkat, AT_FDCWD, link, name, sizeof target->name - 1);
    if (length <= 0)
        put_number(stpcpy(name, "descriptor "), (unsigned)fd, 10, '\0');
    else if (length == sizeof target->name - 1)
        memset(name + length - 3, '.', 3);
    else if (!strncmp(name, "pipe:", strlen("pipe:")))
        stpcpy(name, "pipe");
    else if (!strncmp(name, "anon_inode:", strlen("anon_inode:")))
        stpcpy(name, "eventfd, timer or the like");
    target->is_file = name[0] == '/' && (S_ISREG(identity->mode) || S_ISBLK(identity->mode));
}

static uint32_t find_or_add(int fd, uint32_t hint, bool may_add)
{
    struct identity identity = {0};
    uint64_t key = identify(fd, hint, &identity) & ~INDEX_MASK, entry;
    size_t at = (key >> 32) % SLOTS;
    for (; key && (entry = slots[at]); at = (at + 1) % SLOTS)
        if ((entry & ~INDEX_MASK) == key)
            return (uint32_t)(entry & INDEX_MASK);
    if (!key || !may_add)
        return SW_OTHER_TARGETS;
    uint32_t index = ++last_index;
    if (index >= SW_MAX_IO_TARGETS)
        return SW_OTHER_TARGETS;
    targets[index].is_late = index > FREE_ENTRIES;
    name_target(fd, &identity, &targets[index]);
    /* The loser of a race has an entry that is not found again; reports merge those of one name. */
    atomic_compare_exchange_strong(&slots[at], &(uint64_t){0}, key | index);
    return index;
}

uint32_t sw_io_target_learn(int fd, uint32_t calls, uint64_t random)
{
    uint32_t *state = descriptor_made(fd), used = last_index;
    if (!state)
        return SW_OTHER_TARGETS;
    uint64_t odds = used < FREE_ENTRIES ? 1 : 16ULL << (used - FREE_ENTRIES) / 64 % 32;
    bool may_add = used < SW_MAX_IO_TARGETS - 1 && random % odds < calls;
    uint32_t before = SW_PEEK(*state);
    /* A descriptor among SW_OTHER_TARGETS keeps its hint, above the index. */
    bool known = before & SW_TARGET_KNOWN;
    if ((known && (!may_add || before & INDEX_MASK)) || !sw_in_own_process())
        return known ? before & INDEX_MASK : SW_OTHER_TARGETS;
    uint32_t hint = (known ? before / SW_MAX_IO_TARGETS : before) % (SW_TARGET_KNOWN / SW_MAX_IO_TARGETS);
    uint32_t index = find_or_add(fd, hint, may_add);
    __atomic_compare_exchange_n(state, &before, SW_TARGET_KNOWN | hint * SW_MAX_IO_TARGETS | index, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return index;
}

bool sw_io_target_take_use(int fd)
{
    uint32_t *state = sw_io_descriptor(fd), before = state ? SW_PEEK(*state) : 0;
    return before & SW_TARGET_KNOWN &&
           __atomic_compare_exchange_n(state, &before, (before & ~SW_TARGET_KNOWN) / SW_MAX_IO_TARGETS, false,
                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

uint32_t sw_io_target_count(void)
{
    uint32_t count = last_index + 1;
    return SW_MIN(count, SW_MAX_IO_TARGETS);
}

const struct sw_io_target *sw_io_target_at(uint32_t index)
{
    return &targets[index];
}
