#include "agent/watch/heap/jvm_heap.h"

#include <string.h>

#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/record/identity.h"

/* A process that has changed its mappings less often has no JVM. */
#define MIN_CHANGES 32
#define MAX_COUNTERS_SIZE (2 * SW_MIB)
#define MAX_ENTRIES 4096U

/* Version 2 of HotSpot's performance data. */
struct prologue {
    uint8_t magic[4], byte_order, major_version, minor_version, accessible;
    uint32_t used, overflow;
    uint64_t changed;
    uint32_t first_entry, entries;
};
struct entry {
    uint32_t size, name_offset, vector_length;
    uint8_t type, flags, unit, variability;
    uint32_t data_offset;
};

/* Space 0 of generation 0 is eden, which holds what no collection has seen yet. */
static const char *const names[] = {"sun.gc.generation.1.space.0.used", "sun.gc.generation.0.space.1.used",
                                    "sun.gc.generation.0.space.2.used", "sun.gc.metaspace.used"};

static struct {
    uintptr_t code_start, code_end;
    uintptr_t values[SW_COUNT_OF(names)]; /* the first is 0 until the counters are found */
    uint64_t next_search_ns, changes;
} jvm;

static void find_values(uintptr_t start)
{
    struct prologue prologue;
    if (sw_read_memory(&prologue, start, sizeof prologue) != sizeof prologue ||
        memcmp(prologue.magic, "\xca\xfe\xc0\xc0", 4) != 0 || prologue.major_version != 2 ||
        !prologue.accessible)
        return;
    uintptr_t at = start + prologue.first_entry;
    struct entry entry;
    for (uint32_t i = 0; i < SW_MIN(prologue.entries, MAX_ENTRIES); i++, at += entry.size) {
        char name[48] = "";
        if (sw_read_memory(&entry, at, sizeof entry) != sizeof entry)
            return;
        sw_read_memory(name, at + entry.name_offset, sizeof name - 1);
        for (size_t n = 0; n < SW_COUNT_OF(names); n++)
            if (entry.type == 'J' && strcmp(name, names[n]) == 0)
                jvm.values[n] = at + entry.data_offset;
    }
}

static bool visit_range(char *line, void *unused)
{
    (void)unused;
    const char *rest = line;
    uintptr_t start = sw_take_number(&rest, 16);
    rest += *rest == '-';
    uintptr_t end = sw_take_number(&rest, 16);
    if (strncmp(rest, " r-x", 4) == 0 && strstr(rest, "/libjvm.so")) {
        jvm.code_start = start;
        jvm.code_end = end;
    } else if (strncmp(rest, " rw-s", 5) == 0 && strstr(rest, "/hsperfdata_")) {
        find_values(start);
    }
    return true;
}

static bool made_by_jvm(const struct sw_mapping *mapping)
{
    return mapping->caller >= jvm.code_start && mapping->caller < jvm.code_end;
}

/* Searches grow rarer as the process ages. Under -XX:+PerfDisableSharedMem the counters have no file. */
static void search(uint64_t now_ns)
{
    static char text[4096];
    if (now_ns < jvm.next_search_ns || sw_address_map.changes < jvm.changes + MIN_CHANGES)
        return;
    jvm.next_search_ns = now_ns + (now_ns - sw_process_began_ns());
    jvm.changes = sw_address_map.changes;
    char path[64];
    sw_put_text(path, sizeof path, "task/%d/maps", (int)sw_agent.watcher_tid);
    sw_read_lines(sw_proc_directory, path, text, sizeof text, visit_range, NULL);
    for (size_t i = 0; !jvm.values[0] && i < sw_address_map.count; i++) {
        const struct sw_mapping *mapping = &sw_address_map.items[i];
        if (made_by_jvm(mapping) && mapping->resident && mapping->size <= MAX_COUNTERS_SIZE)
            find_values(mapping->start);
    }
}

uint64_t sw_jvm_surviving_bytes(uint64_t now_ns)
{
    if (!jvm.values[0] && now_ns - sw_process_began_ns() >= sw_agent.settings.watch_interval / 2)
        search(now_ns);
    uint64_t sum = 0, value;
    for (size_t n = 0; jvm.values[0] && n < SW_COUNT_OF(names); n++)
        if (jvm.values[n] && sw_read_memory(&value, jvm.values[n], sizeof value) == sizeof value)
            sum += value;
    return sum;
}

bool sw_jvm_owns(const struct sw_mapping *mapping)
{
    return jvm.values[0] && made_by_jvm(mapping);
}
