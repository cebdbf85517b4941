#include "injector/top/model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzers/base/proc.h"
#include "injector/watched.h"

#define LINGER_MS 15000

#define CHART_ROW(id, label, measure, counter, added, scale) \
    {label, SW_AS_##measure, SW_COUNTER_##counter, SW_COUNTER_##added, scale},
const struct sw_top_chart sw_top_charts[SW_CHART_COUNT] = {SW_TOP_CHARTS(CHART_ROW)};

struct refresh {
    struct sw_top_model *model;
    int64_t now_ms;
    struct sw_ring_query query;
};

static double value_of(const struct sw_ring_slot *before, const struct sw_ring_slot *slot,
                       enum sw_top_measure measure, unsigned counter)
{
    if (counter == SW_COUNTER_NONE)
        return 0;
    if (measure == SW_AS_RATE)
        return sw_slot_rate(before, slot, counter);
    uint64_t base = measure == SW_AS_GROWTH ? before->counters[counter] : 0;
    return (double)(slot->counters[counter] - MIN(base, slot->counters[counter]));
}

static void add_point(struct sw_top_process *process, const struct sw_ring_slot *before,
                      const struct sw_ring_slot *slot)
{
    struct sw_top_point *point = &process->history[process->points++ % SW_TOP_HISTORY];
    *point = (struct sw_top_point){.began_ns = before->time_ns, .ended_ns = slot->time_ns};
    for (size_t i = 0; i < SW_CHART_COUNT; i++) {
        const struct sw_top_chart *chart = &sw_top_charts[i];
        point->values[i] = (float)(value_of(before, slot, chart->measure, chart->counter) +
                                   value_of(before, slot, chart->measure, chart->added));
    }
}

/* Adds the slots that were published after the first `known`. */
static void extend_history(struct sw_top_process *process, int ring, uint64_t known)
{
    const struct sw_ring *header = &process->view.header;
    uint64_t fresh = header->published > known ? header->published - known : 0;
    fresh = MIN(fresh, MIN(SW_TOP_HISTORY, header->slot_count - 1));
    /* Totals were zero when watching began. */
    struct sw_ring_slot before = {.time_ns = header->started_ns};
    if (!fresh || !sw_ring_read_slot(ring, header, fresh, &before))
        return;
    while (fresh--) {
        struct sw_ring_slot slot = {0};
        if (!sw_ring_read_slot(ring, header, fresh, &slot))
            return;
        if (slot.time_ns > before.time_ns)
            add_point(process, &before, &slot);
        before = slot;
    }
}

static struct sw_top_process *find(const struct sw_top_model *model, const char *ring_name)
{
    SW_EACH(process, &model->processes)
        if (strcmp((*process)->ring_name, ring_name) == 0)
            return *process;
    return NULL;
}

static struct sw_top_process *admit(const struct refresh *refresh, const struct sw_shm_file *file,
                                    uint32_t pid)
{
    struct sw_top_model *model = refresh->model;
    if (model->root && sw_match_ring(&refresh->query, pid, file->name, file->stat.st_ino) == SW_MATCH_NONE)
        return NULL;
    struct sw_top_process *process = sw_alloc(1, sizeof *process);
    snprintf(process->ring_name, sizeof process->ring_name, "%s", file->name);
    process->ring_file = file->stat;
    *SW_PUSH(&model->processes) = process;
    /* The chosen process has called exec. */
    if (model->chosen && model->chosen->view.header.pid == pid)
        model->chosen = process;
    return process;
}

static void visit(void *context, const struct sw_shm_file *file)
{
    const struct refresh *refresh = context;
    struct sw_top_model *model = refresh->model;
    struct sw_ring_view view;
    int error = sw_ring_read(file->descriptor, &view);
    struct sw_top_process *process = find(model, file->name);
    if ((error == -ENODATA && !process) || !sw_shm_is_held(file->descriptor))
        return;
    if (error && (process || !model->root))
        snprintf(model->warning, sizeof model->warning, "%s %s", file->name, sw_ring_failure_text(error));
    if (!process && (error || !(process = admit(refresh, file, view.header.pid))))
        return;
    if (!error) {
        uint64_t known = process->view.header.published;
        memcpy(&process->view, &view, sizeof view);
        extend_history(process, file->descriptor, known);
        struct sw_ring_meters meters;
        if (view.header.published != known && sw_ring_read_meters(file->descriptor, &meters) == 0) {
            sw_ring_meters_free(&process->meters);
            process->meters = meters;
        }
    }
    struct sw_process_stat stat;
    process->stopped = sw_process_stat((pid_t)process->view.header.pid, &stat) && stat.state == 'T';
    process->ended = false;
    process->seen_ms = refresh->now_ms;
}

static void free_process(struct sw_top_process *process)
{
    sw_ring_meters_free(&process->meters);
    free(process->detail);
    free(process);
}

static int by_pid(const void *one, const void *other)
{
    const struct sw_ring *a = &(*(struct sw_top_process *const *)one)->view.header,
                         *b = &(*(struct sw_top_process *const *)other)->view.header;
    return a->pid != b->pid ? SW_COMPARE(a->pid, b->pid) : SW_COMPARE(a->started_ns, b->started_ns);
}

static void choose_first(struct sw_top_model *model)
{
    SW_EACH(process, &model->processes)
        if (!model->chosen || (pid_t)(*process)->view.header.pid == model->root)
            model->chosen = *process;
}

void sw_top_refresh(struct sw_top_model *model, const char *directory, int64_t now_ms)
{
    model->warning[0] = '\0';
    SW_EACH(process, &model->processes)
        (*process)->ended = true;
    struct refresh refresh = {model, now_ms, sw_ring_query(model->root, SW_MATCH_DESCENDANT)};
    sw_shm_each(directory, SW_RING_PREFIX, visit, &refresh);
    size_t kept = 0;
    SW_EACH(process, &model->processes) {
        if (*process == model->chosen || now_ms - (*process)->seen_ms < LINGER_MS)
            model->processes.items[kept++] = *process;
        else
            free_process(*process);
    }
    model->processes.count = kept;
    SW_SORT(&model->processes, by_pid);
    if (!model->chosen)
        choose_first(model);
}

void sw_top_model_free(struct sw_top_model *model)
{
    SW_EACH(process, &model->processes)
        free_process(*process);
    free(model->processes.items);
}

size_t sw_top_chosen_index(const struct sw_top_model *model)
{
    size_t index = 0;
    while (index < model->processes.count && model->processes.items[index] != model->chosen)
        index++;
    return index;
}

void sw_top_choose(struct sw_top_model *model, long steps)
{
    long index = MIN((long)sw_top_chosen_index(model) + steps, (long)model->processes.count - 1);
    if (model->chosen)
        model->chosen = model->processes.items[MAX(index, 0)];
}

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

/* Root's helper has become another user, so what it wrote must not lead top astray. */
static void sanitize(struct sw_top_detail *detail)
{
    TERMINATE(detail->ending);
    TERMINATE(detail->threads.remark);
    TERMINATE(detail->incidents.remark);
    detail->threads.count = MIN(detail->threads.count, SW_TOP_MAX_THREADS);
    detail->incidents.count = MIN(detail->incidents.count, SW_TOP_MAX_INCIDENTS);
    for (unsigned i = 0; i < detail->threads.count; i++) {
        struct sw_top_thread *thread = &detail->threads.items[i];
        TERMINATE(thread->name);
        TERMINATE(thread->call);
        TERMINATE(thread->place);
        thread->activity = MIN((unsigned)thread->activity, SW_TOP_STOPPED);
    }
    for (unsigned i = 0; i < detail->incidents.count; i++) {
        struct sw_top_incident *incident = &detail->incidents.items[i];
        TERMINATE(incident->status);
        TERMINATE(incident->summary);
        TERMINATE(incident->report);
        incident->kind = MIN((unsigned)incident->kind, SW_INCIDENT_COUNT - 1);
    }
}

void sw_top_take_detail(struct sw_top_process *process, const struct sw_top_detail *detail)
{
    if (!process->detail)
        process->detail = sw_alloc(1, sizeof *detail);
    struct sw_top_detail *kept = process->detail;
    memcpy(kept->ending, detail->ending, sizeof kept->ending);
    kept->is_final = detail->is_final;
    kept->incidents = detail->incidents;
    if (detail->threads.count || !kept->threads.count)
        kept->threads = detail->threads;
    sanitize(kept);
}

const struct sw_top_point *sw_top_point(const struct sw_top_process *process, size_t age)
{
    if (age >= MIN(process->points, SW_TOP_HISTORY))
        return NULL;
    return &process->history[(process->points - 1 - age) % SW_TOP_HISTORY];
}
