/* What a recording says of its process, its modules and its threads. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/library/library.h"

static void describe(struct sw_source *source)
{
    static const char *const no_arguments[] = {NULL};
    const struct sw_process *process = &source->outline->process;
    const struct sw_process_head *head = &process->head;
    size_t size = 1;
    SW_EACH(argument, &process->arguments)
        size += strlen(*argument) + 1;
    char *at = source->command_line = sw_resize(source->command_line, size, 1);
    *at = '\0';
    SW_EACH(argument, &process->arguments)
        at = stpcpy(argument == process->arguments.items ? at : stpcpy(at, " "), *argument);
    source->shown = (struct selfwatch_process){
        .index = source->shown.index,
        .path = source->outline->path,
        .pid = head->pid,
        .parent_pid = head->parent_pid,
        .uid = head->uid,
        .program = process->program,
        .executable = process->executable,
        .host = process->host,
        .command_line = source->command_line,
        .argument_count = process->arguments.count,
        .arguments = process->arguments.count ? (const char *const *)process->arguments.items : no_arguments,
        .started_ns = process->started_ns,
        .realtime_ns = head->realtime_ns,
        .interval_ns = head->interval_ns,
        .is_root = head->flags & SW_PROCESS_ROOT,
        .forked = head->flags & SW_PROCESS_FORKED,
        .attached = head->flags & SW_PROCESS_ATTACHED};
}

struct sw_source *sw_source_new(struct selfwatch_reader *reader, const char *path)
{
    struct sw_source **place = SW_PUSH(&reader->sources);
    struct sw_source *source = *place = sw_alloc(1, sizeof *source);
    source->reader = reader;
    source->shown.index = reader->sources.count - 1;
    sw_outline_begin(&source->outline, path);
    describe(source);
    return source;
}

void sw_source_free(struct sw_source *source)
{
    if (!source)
        return;
    SW_EACH(module, &source->modules)
        free(*module);
    SW_EACH(thread, &source->threads)
        free(*thread);
    free(source->modules.items);
    free(source->threads.items);
    sw_map_free(&source->module_by_id);
    sw_map_free(&source->thread_by_tid);
    sw_map_free(&source->kept_stacks);
    sw_map_free(&source->generated_seen);
    sw_generated_free(&source->generated);
    sw_recording_close(source->outline);
    free(source->command_line);
    free(source);
}

static void show_module(struct sw_source *source, const struct sw_module *module)
{
    const struct sw_module_head *head = &module->head;
    struct sw_shown_module **place = SW_PUSH(&source->modules);
    struct sw_shown_module *own = *place = sw_alloc(1, sizeof *own);
    for (size_t i = 0; i < head->build_id_size; i++)
        snprintf(own->build_id + 2 * i, 3, "%02x", head->build_id[i]);
    own->shown = (struct selfwatch_module){head->id,    module->path, module->name, own->build_id,
                                           head->start, head->end,    head->bias};
    *sw_map_at(&source->module_by_id, head->id) = (uintptr_t)own;
}

static void take_thread(struct sw_source *source, const struct sw_thread_row *row)
{
    uint64_t *latest = sw_map_at(&source->thread_by_tid, row->tid);
    struct sw_thread_life *life = (struct sw_thread_life *)*latest;
    bool begins = row->change == SW_THREAD_STARTED || row->change == SW_THREAD_FOUND;
    if (!life || (begins && life->shown.ended_ns)) {
        struct sw_thread_life **place = SW_PUSH(&source->threads);
        *place = sw_alloc(1, sizeof **place);
        (*place)->earlier = life;
        life = *place;
        life->shown = (struct selfwatch_thread_info){row->tid, row->change == SW_THREAD_FOUND, life->name,
                                                     row->time_ns, 0};
        *latest = (uintptr_t)life;
    }
    if (row->name[0])
        memcpy(life->name, row->name, sizeof row->name);
    if (row->change == SW_THREAD_ENDED)
        life->shown.ended_ns = row->time_ns;
}

void sw_source_take(struct sw_source *source, const struct sw_record *record)
{
    const struct selfwatch_reader *reader = source->reader;
    struct sw_recording *outline = source->outline;
    bool is_first = !source->last_sequence;
    source->last_sequence = record->sequence;
    if (record->kind == SW_RECORD_PROCESS && !is_first) /* it would replace texts that were handed out */
        return;
    if (record->kind == SW_RECORD_MODULE &&
        ((const struct sw_module_head *)record->head)->id >= SW_MODULE_KERNEL)
        return;
    sw_outline_take(outline, record);
    if (is_first)
        describe(source);
    if (source->modules.count < outline->modules.count)
        show_module(source, &outline->modules.items[source->modules.count]);
    if (record->kind != SW_RECORD_THREADS ||
        !(reader->kept_types & SW_THREAD_TYPES || reader->streamed_types[1]))
        return;
    for (size_t i = 0; i < record->row_count; i++) {
        struct sw_thread_row row;
        sw_record_row(record, i, &row);
        take_thread(source, &row);
    }
}

const struct selfwatch_thread_info *selfwatch_reader_thread(const struct selfwatch_process *process,
                                                            uint32_t tid, uint64_t time_ns)
{
    const struct sw_source *source = (const struct sw_source *)process;
    const struct sw_thread_life *life = source ? (const void *)sw_map_get(&source->thread_by_tid, tid) : NULL;
    while (life && life->earlier && time_ns < life->shown.started_ns)
        life = life->earlier;
    return life ? &life->shown : NULL;
}

const struct selfwatch_thread_info *selfwatch_reader_thread_at(const struct selfwatch_process *process,
                                                               size_t index)
{
    const struct sw_source *source = (const struct sw_source *)process;
    return source && index < source->threads.count ? (const void *)source->threads.items[index] : NULL;
}

const struct selfwatch_module *selfwatch_reader_module(const struct selfwatch_process *process, uint32_t id)
{
    const struct sw_source *source = (const struct sw_source *)process;
    return source ? (const void *)sw_map_get(&source->module_by_id, id) : NULL;
}

const struct selfwatch_module *selfwatch_reader_module_at(const struct selfwatch_process *process,
                                                          size_t index)
{
    const struct sw_source *source = (const struct sw_source *)process;
    return source && index < source->modules.count ? (const void *)source->modules.items[index] : NULL;
}
