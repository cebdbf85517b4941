#include "agent/watch/totals/counters.h"

#include <sys/resource.h>

#include "agent/core/calls/call_log.h"
#include "agent/core/locks/lock_orders.h"
#include "agent/core/program/callback_thread.h"
#include "agent/core/program/callbacks.h"
#include "agent/core/program/readings.h"
#include "agent/core/threads/joinable.h"
#include "agent/watch/cpu/budget.h"
#include "agent/watch/cpu/pause_log.h"
#include "agent/watch/heap/jvm_heap.h"
#include "agent/watch/heap/residency.h"
#include "agent/watch/locks/lock_profile.h"
#include "agent/watch/process/cgroup.h"
#include "agent/watch/process/proc.h"
#include "agent/watch/record/feature.h"
#include "agent/watch/record/identity.h"
#include "agent/watch/record/recording_file.h"
#include "agent/watch/record/writer.h"

#define BRIEF_LIFE (9 * SW_MILLISECOND)

/* What the kernel has counted that is not this program's: the image before exec, and earlier watchers. */
static struct usage {
    uint64_t cpu_ns, system_ns, minor_faults, major_faults, peak_bytes;
} not_ours;
static uint64_t earlier_watchers_ns;

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * SW_SECOND + (uint64_t)time.tv_usec * SW_MICROSECOND;
}

static struct usage usage_of(int who)
{
    struct rusage usage = {0};
    SW_SYSCALL(getrusage, who, &usage);
    return (struct usage){nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
                          nanoseconds(usage.ru_stime), (uint64_t)usage.ru_minflt, (uint64_t)usage.ru_majflt,
                          (uint64_t)usage.ru_maxrss * SW_KIB};
}

static struct usage sum(struct usage a, struct usage b)
{
    return (struct usage){a.cpu_ns + b.cpu_ns, a.system_ns + b.system_ns, a.minor_faults + b.minor_faults,
                          a.major_faults + b.major_faults, 0};
}

static void reset(void)
{
    not_ours = usage_of(RUSAGE_SELF);
    earlier_watchers_ns = 0;
    sw_cgroup_forget();
}

void sw_counters_watcher_ends(void)
{
    struct usage watcher = usage_of(RUSAGE_THREAD);
    not_ours = sum(not_ours, watcher);
    earlier_watchers_ns += watcher.cpu_ns;
}

static uint64_t beyond(uint64_t whole, uint64_t part)
{
    return whole > part ? whole - part : 0;
}

static void read_kernel(uint64_t *value)
{
    struct usage whole = usage_of(RUSAGE_SELF), watcher = usage_of(RUSAGE_THREAD),
                 other = sum(not_ours, watcher);
    value[SW_COUNTER_CPU_NS] = beyond(whole.cpu_ns, other.cpu_ns);
    value[SW_COUNTER_SYSTEM_NS] = beyond(whole.system_ns, other.system_ns);
    value[SW_COUNTER_MINOR_FAULTS] = beyond(whole.minor_faults, other.minor_faults);
    value[SW_COUNTER_MAJOR_FAULTS] = beyond(whole.major_faults, other.major_faults);
    value[SW_COUNTER_AGENT_CPU_NS] = earlier_watchers_ns + watcher.cpu_ns;

    struct sw_process_status status = {.threads = value[SW_COUNTER_THREADS]};
    sw_proc_status(&status);
    value[SW_COUNTER_RESIDENT_BYTES] = status.resident_bytes ? status.resident_bytes : whole.peak_bytes;
    value[SW_COUNTER_ANONYMOUS_BYTES] = status.anonymous_bytes;
    value[SW_COUNTER_DATA_BYTES] = status.data_bytes;
    value[SW_COUNTER_THREADS] = beyond(status.threads, sw_callback_thread_tid() != 0);
    value[SW_COUNTER_DESCRIPTORS] = status.descriptors;
}

static void read_threads(uint64_t *value, uint64_t now)
{
    sw_sum_threads(value);
    SW_EACH_THREAD(thread) {
        value[SW_COUNTER_THREADS] += sw_thread_running(thread);
        value[SW_COUNTER_LOCK_WAIT_NS] += sw_lock_time_waited(thread, now);
    }
    value[SW_COUNTER_UNJOINED_THREADS] = sw_joinable_ended(NULL, NULL);
}

void sw_counters_read(struct sw_reading *reading)
{
    struct sw_reading now = {.time_ns = sw_now()};
    read_threads(now.value, now.time_ns);
    read_kernel(now.value);
    now.value[SW_COUNTER_MAPPED_BYTES] =
        sw_weigh_mappings(now.value[SW_COUNTER_RESIDENT_BYTES], SW_EFFORT_PER_INTERVAL);
    now.value[SW_COUNTER_JVM_LIVE_BYTES] = sw_jvm_surviving_bytes(now.time_ns);
    /* Finding the limit takes longer than the rest, and a process that ends at once has no use for it. */
    if (now.time_ns - sw_process_began_ns() >= BRIEF_LIFE)
        sw_cgroup_memory(now.time_ns, now.value);
    uint64_t given = sw_agent.settings.leak_limit.bytes;
    now.value[SW_COUNTER_MEMORY_LIMIT_BYTES] = given ? given : now.value[SW_COUNTER_CGROUP_LIMIT_BYTES];
    now.value[SW_COUNTER_HEAP_WIDENING] = sw_budget_widening(SW_SAMPLER_HEAP);
    now.value[SW_COUNTER_CPU_WIDENING] = sw_budget_widening(SW_SAMPLER_CPU);
    now.value[SW_COUNTER_PAUSE_NS] = sw_pause_log_total_ns();
    now.value[SW_COUNTER_LOST_SAMPLES] = sw_agent.lost_samples;
    now.value[SW_COUNTER_LOST_CALLBACKS] = sw_callbacks_lost();
    now.value[SW_COUNTER_LOST_STACKS] = sw_agent.lost_stacks;
    now.value[SW_COUNTER_LOST_CALLS] = sw_call_log_lost(SW_ALLOW_IO) + sw_call_log_lost(SW_ALLOW_LOCKS);
    now.value[SW_COUNTER_LOST_LOCK_ORDERS] = sw_chains_lost();
    now.value[SW_COUNTER_LOST_RECORDS] = sw_writer_lost_records();
    now.value[SW_COUNTER_TRIMMED_RECORDS] = sw_recording_trimmed();
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
        if (sw_counters[counter].type == SW_TOTAL)
            now.value[counter] = SW_MAX(now.value[counter], reading->value[counter]);
    *reading = now;
}

void sw_counters_write(const struct sw_reading *reading)
{
    uint8_t bytes[SW_COUNTER_COUNT * SW_VARINT_MAX];
    size_t size = 0;
    for (enum sw_counter counter = 0; counter < SW_COUNTER_COUNT; counter++)
        size += sw_varint_put(bytes + size, reading->value[counter]);
    sw_write_record_at(reading->time_ns, SW_RECORD_COUNTERS, 0, NULL, bytes, size);
}

double sw_counter_rate(const struct sw_reading *before, const struct sw_reading *now, enum sw_counter counter)
{
    double seconds = (double)(now->time_ns - before->time_ns) / SW_SECOND;
    return seconds > 0 ? (double)(now->value[counter] - before->value[counter]) / seconds : 0;
}

static void write_reading(const struct sw_watcher_tick *tick)
{
    sw_counters_write(tick->reading);
}

const struct sw_feature sw_feature_counters = {
    .reset = reset, .interval = write_reading, .checkpoint = write_reading, .end = write_reading};
