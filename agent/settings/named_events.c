#include "agent/settings/named_events.h"

#include <errno.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define SAMPLES_A_SECOND 1999

/* Errors of finding a tracepoint, which perf_event_open does not give. */
#define NO_TRACEFS ENOMEDIUM
#define TRACEFS_CLOSED ENOKEY
#define NO_TRACEPOINT ENOMSG

struct counter {
    const char *name;
    uint32_t type, config;
    bool in_kernel;
};

#define SOFTWARE(name, config, in_kernel)                           \
    {                                                               \
        name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, in_kernel \
    }
#define HARDWARE(name, config)                                  \
    {                                                           \
        name, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, false \
    }
#define CACHE_ROW(name, cache, operation, result)                                   \
    {                                                                               \
        name, PERF_TYPE_HW_CACHE,                                                   \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
                PERF_COUNT_HW_CACHE_RESULT_##result << 16,                          \
            false                                                                   \
    }
#define CACHE(name, cache)                                                                            \
    CACHE_ROW(name "-loads", cache, READ, ACCESS), CACHE_ROW(name "-load-misses", cache, READ, MISS), \
        CACHE_ROW(name "-stores", cache, WRITE, ACCESS),                                              \
        CACHE_ROW(name "-store-misses", cache, WRITE, MISS),                                          \
        CACHE_ROW(name "-prefetches", cache, PREFETCH, ACCESS),                                       \
        CACHE_ROW(name "-prefetch-misses", cache, PREFETCH, MISS)

static const struct counter counters[] = {
    SOFTWARE("page-faults", PAGE_FAULTS, false),
    SOFTWARE("faults", PAGE_FAULTS, false),
    SOFTWARE("minor-faults", PAGE_FAULTS_MIN, false),
    SOFTWARE("major-faults", PAGE_FAULTS_MAJ, false),
    SOFTWARE("context-switches", CONTEXT_SWITCHES, true),
    SOFTWARE("cs", CONTEXT_SWITCHES, true),
    SOFTWARE("cpu-migrations", CPU_MIGRATIONS, true),
    SOFTWARE("migrations", CPU_MIGRATIONS, true),
    HARDWARE("cycles", CPU_CYCLES),
    HARDWARE("cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", INSTRUCTIONS),
    HARDWARE("cache-references", CACHE_REFERENCES),
    HARDWARE("cache-misses", CACHE_MISSES),
    HARDWARE("branches", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", BRANCH_MISSES),
    HARDWARE("bus-cycles", BUS_CYCLES),
    HARDWARE("ref-cycles", REF_CPU_CYCLES),
    HARDWARE("stalled-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", STALLED_CYCLES_BACKEND),
    CACHE("L1-dcache", L1D),
    CACHE("L1-icache", L1I),
    CACHE("LLC", LL),
    CACHE("dTLB", DTLB),
    CACHE("iTLB", ITLB),
    CACHE("branch", BPU),
    CACHE("node", NODE),
};

static char slots[SW_EVENT_LIMIT - SW_FIRST_NAMED_EVENT][SW_EVENT_NAME_SIZE];

static const struct counter *counter_called(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        if (sw_is_word(name, length, counters[i].name, strlen(counters[i].name)))
            return &counters[i];
    return NULL;
}

const char *sw_perf_event_at(size_t index)
{
    return index < COUNT_OF(counters) ? counters[index].name : NULL;
}

static int built_in(const char *name, size_t length)
{
    for (int event = 0; event < SW_EVENT_COUNT; event++)
        if (sw_is_word(name, length, sw_events[event].name, strlen(sw_events[event].name)))
            return event;
    return SW_NO_EVENT;
}

bool sw_event_exists(const char *name, size_t length)
{
    if (built_in(name, length) != SW_NO_EVENT || counter_called(name, length))
        return true;
    const char *colon = memchr(name, ':', length);
    return colon && colon < name + length - 1 && sw_event_name_is_safe(name, length);
}

int sw_event_claim(const char *name, size_t length)
{
    if (built_in(name, length) != SW_NO_EVENT || !sw_event_exists(name, length))
        return built_in(name, length);
    const struct counter *counter = counter_called(name, length);
    if (counter)
        name = counter->name;
    for (size_t slot = 0; slot < COUNT_OF(slots); slot++) {
        if (!slots[slot][0])
            memcpy(slots[slot], name, length);
        if (memcmp(slots[slot], name, length) == 0 && !slots[slot][length])
            return SW_FIRST_NAMED_EVENT + (int)slot;
    }
    return SW_NO_EVENT;
}

const char *sw_event_name(int event)
{
    if (event >= 0 && event < SW_EVENT_COUNT)
        return sw_events[event].name;
    if (event < SW_FIRST_NAMED_EVENT || event >= SW_EVENT_LIMIT || !slots[event - SW_FIRST_NAMED_EVENT][0])
        return NULL;
    return slots[event - SW_FIRST_NAMED_EVENT];
}

static long read_tracepoint_file(const char *root, const char *name, sw_text_reader *read_text, char id[32])
{
    char buffer[SW_EVENT_NAME_SIZE + 64];
    struct sw_phrase path = sw_phrase_in(buffer, sizeof buffer);
    size_t group = strcspn(name, ":");
    sw_phrase_add(&path, root);
    sw_phrase_add_bytes(&path, name, group);
    if (name[group]) {
        sw_phrase_add(&path, "/");
        sw_phrase_add(&path, name + group + 1);
        sw_phrase_add(&path, "/id");
    }
    return read_text(buffer, id, 32);
}

/* Returns its id or -errno. */
static long find_tracepoint(const char *name, sw_text_reader *read_text)
{
    static const char *const roots[] = {"/sys/kernel/tracing/events/", "/sys/kernel/debug/tracing/events/"};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        char text[32];
        long result = read_tracepoint_file(roots[i], name, read_text, text);
        if (result > 0) {
            long id = 0;
            for (size_t at = 0; at < 9 && text[at] >= '0' && text[at] <= '9'; at++)
                id = id * 10 + text[at] - '0';
            return id;
        }
        /* debugfs is closed to most users, whether or not tracing is mounted in it. */
        if (i == 0 && (result == -EACCES || result == -EPERM))
            return -TRACEFS_CLOSED;
        if (read_tracepoint_file(roots[i], "header_page", read_text, text) >= 0)
            return -NO_TRACEPOINT;
    }
    return -NO_TRACEFS;
}

long sw_event_attributes(const char *name, sw_text_reader *read_text, struct perf_event_attr *attributes)
{
    const struct counter *counter = counter_called(name, strlen(name));
    long config = counter ? (long)counter->config : find_tracepoint(name, read_text);
    if (config < 0)
        return config;
    *attributes = (struct perf_event_attr){.size = sizeof *attributes,
                                           .type = counter ? counter->type : PERF_TYPE_TRACEPOINT,
                                           .config = (uint64_t)config,
                                           .sample_period = 1};
    /* Faults and hardware events come in floods, so the kernel chooses their period. */
    if (counter && !counter->in_kernel) {
        attributes->freq = 1;
        attributes->sample_freq = SAMPLES_A_SECOND;
    }
    return 0;
}

bool sw_event_needs_kernel(const char *name)
{
    const struct counter *counter = counter_called(name, strlen(name));
    if (counter)
        return counter->in_kernel;
    return strncmp(name, "syscalls:", strlen("syscalls:")) != 0 &&
           strncmp(name, SW_FUNCTION_PREFIX, strlen(SW_FUNCTION_PREFIX)) != 0;
}

static const char *cause_of(const char *name, long error)
{
    const struct counter *counter = counter_called(name, strlen(name));
    switch (-error) {
    case SW_EVENT_NOT_LOOKED_UP:
        return "only the launcher can find a function; start the program with selfwatch";
    case SW_EVENT_NO_MODULE:
        return "the program did not start with the file that holds the function; name that program directly";
    case NO_TRACEFS:
        return "tracefs is not mounted; as root, run `mount -t tracefs nodev /sys/kernel/tracing`";
    case TRACEFS_CLOSED:
        return "this user may not read /sys/kernel/tracing; run as root, or remount it with "
               "`-o remount,gid=GROUP,mode=750`";
    case NO_TRACEPOINT:
        return "this kernel has no such tracepoint; /sys/kernel/tracing/available_events lists them";
    case EACCES:
        return sw_event_needs_kernel(name)
                   ? "it happens in the kernel, which this user may not sample; run `sysctl "
                     "kernel.perf_event_paranoid=1` as root, or have CAP_PERFMON"
                   : "this user may not use perf events; run `sysctl kernel.perf_event_paranoid=2` as root, "
                     "or have CAP_PERFMON";
    case EPERM:
        return "perf_event_open is forbidden, most likely by a seccomp filter; allow that call (in a "
               "container, add CAP_PERFMON)";
    case ENOSYS:
        return "perf_event_open is missing from this kernel or sandbox; `cpu` works without it";
    case ENOMEM:
        return "there is no locked memory left for a thread's samples; raise `ulimit -l`";
    case SW_EVENT_FILTERED:
        return "a seccomp filter might kill the program for using perf events; if it allows "
               "perf_event_open, say --cpu-timer perf";
    case SW_EVENT_NO_SPACE:
        return "the program's address space is limited; raise `ulimit -v`";
    case EMFILE:
        return "there are too many threads or open files; name fewer events, or raise `ulimit -n`";
    case ENOSPC:
    case EBUSY:
        return "the processor's counters or debug registers are all in use; name fewer events";
    default:
        return counter && counter->type != PERF_TYPE_SOFTWARE
                   ? "this machine has no such hardware counter; in a virtual machine turn on the virtual "
                     "PMU, or else profile `cpu`"
                   : "this kernel cannot sample it; `perf list` shows what it can";
    }
}

void sw_event_explain(const char *name, long error, struct sw_phrase *out)
{
    sw_phrase_add(out, "cannot profile ");
    sw_phrase_add(out, name);
    sw_phrase_add(out, ": ");
    sw_phrase_add(out, cause_of(name, error));
}
