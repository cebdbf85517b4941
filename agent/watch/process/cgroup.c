#include "agent/watch/process/cgroup.h"

#include <fcntl.h>
#include <string.h>

#include "agent/abi/counters.h"
#include "agent/core/base/text.h"
#include "agent/watch/inspect/host.h"

#define PATH_SIZE 512
#define NO_LIMIT (1ULL << 60)
#define SEARCH_GAP (10 * SW_SECOND)

struct search {
    const char *controller;
    int version;
    char group[PATH_SIZE]; /* as /proc/self/cgroup names it */
    char folder[PATH_SIZE];
    size_t mount_length;
};

static struct {
    uint64_t next_search_ns, high, max;
    uint64_t limit; /* the lower of the two, which `folder` sets */
    int version;
    char folder[PATH_SIZE], high_folder[PATH_SIZE], own_folder[PATH_SIZE];
} memory;

static struct {
    uint64_t next_search_ns;
    struct sw_throttling total;
    char path[PATH_SIZE + 16];
} cpu;

void sw_cgroup_forget(void)
{
    memory.next_search_ns = cpu.next_search_ns = 0;
}

static bool lists(const char *list, const char *word)
{
    for (size_t length; *list && *list != ':'; list += length + (list[length] == ',')) {
        length = strcspn(list, ",:");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
    }
    return false;
}

/* "4:memory:/group" beats "0::/group". */
static bool find_group(char *line, void *context)
{
    struct search *search = context;
    char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
    if (group && (group == controllers || lists(controllers, search->controller))) {
        search->version = group == controllers ? 2 : 1;
        sw_put_text(search->group, sizeof search->group, "%s", group + 1);
    }
    return search->version != 1;
}

static char *field(char *line, int index)
{
    while (line && index--)
        line = (line = strchr(line, ' ')) ? line + 1 : NULL;
    return line;
}

/* "id parent device ROOT POINT options - TYPE source OPTIONS" */
static bool find_mount(char *line, void *context)
{
    struct search *search = context;
    char *type = strstr(line, search->version == 1 ? " - cgroup " : " - cgroup2 "), *options = field(type, 4);
    char *root = field(line, 3), *point = field(line, 4), *rest = field(line, 5);
    if (!options || !rest || (search->version == 1 && !lists(options, search->controller)))
        return true;
    point[-1] = rest[-1] = '\0';
    size_t hidden = root[1] ? strlen(root) : 0;
    if (strncmp(search->group, root, hidden) != 0)
        return true;
    search->mount_length = strlen(point);
    return !sw_put_text(search->folder, sizeof search->folder, "%s%s", point, search->group + hidden);
}

static bool find(struct search *search)
{
    char room[2048];
    sw_read_lines(sw_proc_directory, "cgroup", room, sizeof room, find_group, search);
    if (search->version)
        sw_read_lines(sw_proc_directory, "mountinfo", room, sizeof room, find_mount, search);
    return search->folder[0];
}

bool sw_cgroup_file(const char *controller, const char *version_1_name, const char *version_2_name,
                    char *path, size_t size)
{
    struct search search = {.controller = controller};
    return find(&search) && sw_put_text(path, size, "%s/%s", search.folder,
                                        search.version == 1 ? version_1_name : version_2_name);
}

static uint64_t read_number(const char *folder, const char *name, const char *label)
{
    char path[PATH_SIZE + 32], text[2048];
    sw_put_text(path, sizeof path, "%s/%s", folder, name);
    sw_read_text(AT_FDCWD, path, text, sizeof text);
    return sw_number_after(text, label, 0);
}

static bool go_up(struct search *search)
{
    char *slash = strrchr(search->folder + search->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash;
}

static bool tighten(uint64_t *tightest, uint64_t limit)
{
    bool tighter = limit && limit < (*tightest ? *tightest : NO_LIMIT);
    if (tighter)
        *tightest = limit;
    return tighter;
}

static void find_tightest_limit(void)
{
    struct search search = {.controller = "memory"};
    memory.limit = memory.high = memory.max = 0;
    bool more = find(&search), old = search.version == 1;
    memory.version = search.version;
    memcpy(memory.own_folder, search.folder, sizeof memory.own_folder);
    for (; more; more = go_up(&search)) {
        uint64_t max = read_number(search.folder, old ? "memory.limit_in_bytes" : "memory.max", "");
        uint64_t high = old ? 0 : read_number(search.folder, "memory.high", "");
        tighten(&memory.max, max);
        if (tighten(&memory.high, high))
            memcpy(memory.high_folder, search.folder, sizeof memory.high_folder);
        if (tighten(&memory.limit, high && (!max || high < max) ? high : max))
            memcpy(memory.folder, search.folder, sizeof memory.folder);
    }
}

uint64_t sw_cgroup_stalled_ns(bool *is_above)
{
    uint64_t current = memory.high ? read_number(memory.high_folder, "memory.current", "") : 0;
    *is_above = current > memory.high;
    if (current <= memory.high / 2)
        return 0;
    char path[PATH_SIZE + 32], text[256];
    sw_put_text(path, sizeof path, "%s/memory.pressure", memory.own_folder);
    const char *full = sw_read_text(AT_FDCWD, path, text, sizeof text) > 0 ? strstr(text, "full ") : NULL;
    return full ? sw_number_after(full, "total=", 0) * SW_MICROSECOND + 1 : 0;
}

void sw_cgroup_memory(uint64_t now, uint64_t *counters)
{
    if (now >= memory.next_search_ns) {
        find_tightest_limit();
        memory.next_search_ns = now + SEARCH_GAP;
    }
    counters[SW_COUNTER_CGROUP_LIMIT_BYTES] = memory.limit;
    counters[SW_COUNTER_CGROUP_HIGH_BYTES] = memory.high;
    counters[SW_COUNTER_CGROUP_MAX_BYTES] = memory.max;
    uint64_t *charged = &counters[SW_COUNTER_CGROUP_BYTES];
    *charged = 0;
    if (!memory.limit)
        return;
    bool old = memory.version == 1;
    *charged = read_number(memory.folder, old ? "memory.usage_in_bytes" : "memory.current", "");
    /* memory.stat is slow to read, and matters only near the limit. */
    if (*charged > memory.limit / 2) {
        uint64_t cache =
            read_number(memory.folder, "memory.stat", old ? "\ntotal_inactive_file " : "\ninactive_file ") +
            read_number(memory.folder, "memory.stat", old ? "\ntotal_active_file " : "\nactive_file ");
        *charged -= SW_MIN(cache, *charged);
    }
}

/* Of the cgroups that have a quota, the one that allows the least. */
static void find_tightest_quota(void)
{
    struct search search = {.controller = "cpu"};
    cpu.total.quota_ns = 0;
    for (bool more = find(&search); more; more = go_up(&search)) {
        bool old = search.version == 1;
        uint64_t quota =
            read_number(search.folder, old ? "cpu.cfs_quota_us" : "cpu.max", "") * SW_MICROSECOND;
        if (!quota)
            continue;
        uint64_t period = read_number(search.folder, old ? "cpu.cfs_period_us" : "cpu.max", old ? "" : " ") *
                          SW_MICROSECOND;
        if (cpu.total.quota_ns &&
            (double)quota * (double)cpu.total.period_ns >= (double)cpu.total.quota_ns * (double)period)
            continue;
        cpu.total.quota_ns = quota;
        cpu.total.period_ns = period;
        sw_put_text(cpu.path, sizeof cpu.path, "%s/cpu.stat", search.folder);
    }
}

/* Returns what the totals have gained. */
static struct sw_throttling read_throttling(void)
{
    char text[1024];
    struct sw_throttling before = cpu.total, gain = cpu.total;
    if (cpu.total.quota_ns && sw_read_text(AT_FDCWD, cpu.path, text, sizeof text) > 0) {
        cpu.total.periods = sw_number_after(text, "\nnr_throttled ", 0);
        cpu.total.summed_ns = sw_number_after(text, "\nthrottled_time ", 0) +
                              sw_number_after(text, "\nthrottled_usec ", 0) * SW_MICROSECOND;
    }
    gain.periods = cpu.total.periods - SW_MIN(before.periods, cpu.total.periods);
    gain.summed_ns = cpu.total.summed_ns - SW_MIN(before.summed_ns, cpu.total.summed_ns);
    return gain;
}

struct sw_throttling sw_cgroup_throttling(uint64_t now)
{
    struct sw_throttling gain = cpu.next_search_ns ? read_throttling() : (struct sw_throttling){0};
    if (now >= cpu.next_search_ns) {
        find_tightest_quota();
        read_throttling();
        cpu.next_search_ns = now + SEARCH_GAP;
    }
    return gain;
}
