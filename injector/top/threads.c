#include "injector/top/threads.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/abi/run.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/proc.h"
#include "injector/top/peek.h"
#include "injector/top/places.h"

#define FIRST_GAP_US 200000
#define MOSTLY_RUNNING 0.5

static bool read_task(pid_t pid, int tid, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return sw_read_small_file(path, text, size);
}

/* False for a thread that has ended. */
static bool read_thread(pid_t pid, int tid, struct sw_known_thread *thread)
{
    char text[1024];
    const char *name = read_task(pid, tid, "stat", text, sizeof text) ? strchr(text, '(') : NULL;
    const char *end = name ? strrchr(name, ')') : NULL;
    if (!end || !end[1] || strchr("ZX", end[2]))
        return false;
    *thread = (struct sw_known_thread){.shown = {.tid = tid, .cpu_share = -1}};
    snprintf(thread->shown.name, sizeof thread->shown.name, "%.*s", (int)(end - name - 1), name + 1);
    thread->shown.activity = end[2] == 'R'          ? SW_TOP_RUNNING
                             : end[2] == 'D'        ? SW_TOP_IN_DISK_WAIT
                             : strchr("Tt", end[2]) ? SW_TOP_STOPPED
                                                    : SW_TOP_BLOCKED;
    if (read_task(pid, tid, "schedstat", text, sizeof text))
        thread->cpu_ns = strtoull(text, NULL, 10);
    return true;
}

static int by_tid(const void *one, const void *other)
{
    return SW_COMPARE(((const struct sw_known_thread *)one)->shown.tid,
                      ((const struct sw_known_thread *)other)->shown.tid);
}

static const struct sw_known_thread *find(const struct sw_thread_survey *survey, int tid)
{
    struct sw_known_thread key = {.shown.tid = tid};
    if (!survey->threads.count)
        return NULL;
    return bsearch(&key, survey->threads.items, survey->threads.count, sizeof key, by_tid);
}

static void compare_with_last_look(const struct sw_thread_survey *survey, struct sw_known_thread *thread,
                                   int64_t now_ms)
{
    const struct sw_known_thread *before = find(survey, thread->shown.tid);
    if (!thread->cpu_ns || !survey->looked_ms || now_ms <= survey->looked_ms)
        return;
    uint64_t used_ns = thread->cpu_ns - (before && before->cpu_ns <= thread->cpu_ns ? before->cpu_ns : 0);
    if (!used_ns && before && before->shown.activity == thread->shown.activity) {
        struct sw_known_thread same = *before;
        memcpy(same.shown.name, thread->shown.name, sizeof same.shown.name);
        *thread = same;
    }
    thread->shown.cpu_share = MIN((double)used_ns / 1e6 / (double)(now_ms - survey->looked_ms), 1);
}

static void look(struct sw_thread_survey *survey)
{
    SW_AUTO_FREE char *path = sw_format("/proc/%d/task", survey->pid);
    DIR *tasks = opendir(path);
    sw_known_threads threads = {0};
    int64_t now_ms = sw_now_ms();
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        struct sw_known_thread thread;
        int tid = (int)strtol(entry->d_name, NULL, 10);
        if (tid && read_thread(survey->pid, tid, &thread)) {
            compare_with_last_look(survey, &thread, now_ms);
            *SW_PUSH(&threads) = thread;
        }
    }
    if (tasks)
        closedir(tasks);
    SW_SORT(&threads, by_tid);
    free(survey->threads.items);
    survey->threads = threads;
    survey->looked_ms = now_ms;
}

void sw_survey_begin(struct sw_thread_survey *survey, pid_t pid, struct sw_symbols *symbols)
{
    int stacks = sw_peek_begin(pid);
    *survey = (struct sw_thread_survey){
        .pid = pid, .symbols = symbols, .stacks = stacks < 0 ? NULL : sw_recording_adopt(stacks, "stacks")};
    look(survey);
    usleep(FIRST_GAP_US);
}

/* The kernel's own function, which takes less permission to see than the system call. */
static void name_kernel_wait(pid_t pid, struct sw_top_thread *shown)
{
    char function[128];
    if (read_task(pid, shown->tid, "wchan", function, sizeof function) && strcmp(function, "0") != 0)
        snprintf(shown->call, sizeof shown->call, "%s (kernel)", function);
}

static void describe(struct sw_thread_survey *survey, struct sw_tracer *tracer,
                     const struct sw_recording *recording, struct sw_known_thread *thread)
{
    struct sw_top_thread *shown = &thread->shown;
    struct sw_peek peek;
    if (thread->has_not_moved)
        return;
    shown->call[0] = shown->place[0] = '\0';
    shown->awaits_lock = false;
    if (shown->activity == SW_TOP_BLOCKED && shown->cpu_share >= MOSTLY_RUNNING)
        shown->activity = SW_TOP_RUNNING;
    if (shown->activity != SW_TOP_RUNNING && !survey->stacks) {
        name_kernel_wait(survey->pid, shown);
    } else if (shown->activity != SW_TOP_RUNNING && sw_peek_at(shown->tid, &peek)) {
        sw_recording_update(survey->stacks);
        const struct sw_known_thread *owner = peek.owner ? find(survey, peek.owner) : NULL;
        sw_place_blocked(shown, tracer, survey->stacks, &peek, owner ? &owner->shown : NULL);
        /* A mutex may change hands while this thread sleeps on. */
        thread->has_not_moved = peek.stack && !shown->awaits_lock;
    } else if (recording) {
        shown->activity = SW_TOP_RUNNING;
        sw_place_running(shown, tracer, recording, (uint64_t)survey->looked_ms * 1000000);
    }
}

/* In coarse steps, so that rows do not change places at every look. */
static int rank(const struct sw_top_thread *thread)
{
    if (thread->cpu_share >= 0.05)
        return 3 + (int)(thread->cpu_share * 4);
    if (thread->awaits_lock || thread->activity == SW_TOP_IN_DISK_WAIT)
        return 2;
    return thread->cpu_share > 0;
}

static int busiest_first(const void *one, const void *other)
{
    const struct sw_top_thread *a = one, *b = other;
    return rank(a) != rank(b) ? rank(b) - rank(a) : SW_COMPARE(a->tid, b->tid);
}

/* The recording lists only the program's threads. */
static bool is_watcher(pid_t pid, const struct sw_recording *recording, const struct sw_top_thread *thread)
{
    return thread->tid != pid && strcmp(thread->name, SW_WATCHER_NAME) == 0 &&
           !(recording && sw_recording_thread(recording, (uint32_t)thread->tid));
}

void sw_survey_threads(struct sw_thread_survey *survey, const struct sw_recording *recording,
                       struct sw_top_threads *out)
{
    struct sw_tracer tracer = {.symbols = survey->symbols};
    SW_ARRAY(struct sw_top_thread) all = {0};
    look(survey);
    sw_peek_prepare();
    SW_EACH(thread, &survey->threads) {
        if (is_watcher(survey->pid, recording, &thread->shown))
            continue;
        describe(survey, &tracer, recording, thread);
        *SW_PUSH(&all) = thread->shown;
    }
    SW_SORT(&all, busiest_first);
    out->total = (unsigned)all.count;
    out->count = MIN(out->total, SW_TOP_MAX_THREADS);
    for (unsigned i = 0; i < out->count; i++)
        out->items[i] = all.items[i];
    snprintf(out->remark, sizeof out->remark, "%s",
             survey->stacks ? "" : "the stacks of blocked ones need the permission to trace");
    free(all.items);
    sw_tracer_free(&tracer);
}
