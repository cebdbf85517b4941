#include "injector/events/printer.h"

#include <math.h>

#include "analyzers/base/text.h"

/* Members that say nothing are left out. */
#define MEMBER_IF(out, key, kind, value) ((value) ? SW_MEMBER(out, key, kind, value) : (void)0)
#define TEXT_IF(out, key, value) (*(value) ? SW_MEMBER(out, key, text, value) : (void)0)

static void print_process(struct sw_lines_out *out, const struct selfwatch_process *process)
{
    SW_MEMBER(out, "parent_pid", unsigned, process->parent_pid);
    SW_MEMBER(out, "uid", unsigned, process->uid);
    SW_MEMBER(out, "program", text, process->program);
    SW_MEMBER(out, "executable", text, process->executable);
    SW_MEMBER(out, "host", text, process->host);
    SW_MEMBER(out, "command_line", text, process->command_line);
    sw_out_raw(out, ",\"arguments\":[");
    for (size_t i = 0; i < process->argument_count; i++) {
        sw_out_raw(out, i ? "," : "");
        sw_out_text(out, process->arguments[i]);
    }
    sw_out_raw(out, "]");
    SW_MEMBER(out, "started", text, sw_format_time(process->realtime_ns).text);
    SW_MEMBER(out, "realtime_ns", unsigned, process->realtime_ns);
    SW_MEMBER(out, "interval_ns", unsigned, process->interval_ns);
    SW_MEMBER(out, "root", boolean, process->is_root);
    SW_MEMBER(out, "forked", boolean, process->forked);
    SW_MEMBER(out, "attached", boolean, process->attached);
    SW_MEMBER(out, "path", text, process->path);
}

static void print_value(struct sw_lines_out *out, const struct selfwatch_counter_value *value)
{
    if (value->is_own && strcmp(value->kind, "span") == 0) {
        sw_out_raw(out, "{\"count\":");
        sw_out_unsigned(out, value->exact);
        SW_MEMBER(out, "total_ns", unsigned, value->total_ns);
        SW_MEMBER(out, "worst_ns", unsigned, value->worst_ns);
        SW_MEMBER(out, "p50_ns", unsigned, value->p50_ns);
        SW_MEMBER(out, "p90_ns", unsigned, value->p90_ns);
        SW_MEMBER(out, "p99_ns", unsigned, value->p99_ns);
        sw_out_raw(out, "}");
    } else if (value->exact) {
        sw_out_unsigned(out, value->exact);
    } else {
        sw_out_real(out, value->value);
    }
}

/* The program's meters are kept apart, since a meter may have a counter's name. */
static void print_counters(struct sw_lines_out *out, const struct selfwatch_counters_event *counters,
                           bool own)
{
    bool is_open = false;
    for (size_t i = 0; i < counters->count; i++) {
        if (counters->values[i]->is_own != own)
            continue;
        sw_out_raw(out, is_open ? "," : own ? ",\"meters\":{" : ",\"counters\":{");
        is_open = true;
        sw_out_text(out, counters->values[i]->name);
        sw_out_raw(out, ":");
        print_value(out, counters->values[i]);
    }
    sw_out_raw(out, is_open ? "}" : "");
}

static void print_sample(struct sw_lines_out *out, const struct selfwatch_sample_event *sample)
{
    SW_MEMBER(out, "event", text, sample->event);
    SW_MEMBER(out, "weight", unsigned, sample->weight);
    SW_MEMBER(out, "unit", text, sample->unit);
    if (sample->count != 0)
        SW_MEMBER(out, "count", real, round(sample->count * 1000) / 1000);
    TEXT_IF(out, "label", sample->label);
}

static void print_module(struct sw_lines_out *out, const struct selfwatch_module *module)
{
    SW_MEMBER(out, "id", unsigned, module->id);
    SW_MEMBER(out, "name", text, module->name);
    SW_MEMBER(out, "path", text, module->path);
    TEXT_IF(out, "build_id", module->build_id);
    SW_MEMBER(out, "start", address, module->start);
    SW_MEMBER(out, "end", address, module->end);
    SW_MEMBER(out, "bias", address, module->bias);
}

static void print_pause(struct sw_lines_out *out, const struct selfwatch_pause_event *pause)
{
    SW_MEMBER(out, "cause", text, pause->cause);
    SW_MEMBER(out, "length_ns", unsigned, pause->length_ns);
    SW_MEMBER(out, "span_ns", unsigned, pause->span_ns);
    SW_MEMBER(out, "count", unsigned, pause->count);
    TEXT_IF(out, "label", pause->label);
}

static void print_incident(struct sw_lines_out *out, const struct selfwatch_incident_event *incident)
{
    SW_MEMBER(out, "number", unsigned, incident->number);
    SW_MEMBER(out, "kind", text, incident->kind);
    SW_MEMBER(out, "status", text, incident->status);
    SW_MEMBER(out, "severity", text, incident->severity);
    TEXT_IF(out, "notice", incident->notice);
    MEMBER_IF(out, "reclassified", boolean, incident->reclassified);
    TEXT_IF(out, "rule", incident->rule);
    TEXT_IF(out, "counter", incident->counter);
    SW_MEMBER(out, "value", real, incident->value);
    SW_MEMBER(out, "threshold", real, incident->threshold);
    SW_MEMBER(out, "began_ns", unsigned, incident->began_ns);
    SW_MEMBER(out, "tripped_ns", unsigned, incident->tripped_ns);
    SW_MEMBER(out, "captured_ns", unsigned, incident->captured_ns);
}

static void print_call(struct sw_printer *printer, const struct selfwatch_event *event)
{
    struct sw_lines_out *out = &printer->out;
    const struct selfwatch_call_event *call = event->call;
    SW_MEMBER(out, "name", text, call->name);
    SW_MEMBER(out, "serial", unsigned, call->serial);
    MEMBER_IF(out, "entry_ns", unsigned, call->entry_ns);
    MEMBER_IF(out, "exit_ns", unsigned, call->exit_ns);
    if (call->entry_ns && call->exit_ns >= call->entry_ns)
        SW_MEMBER(out, "duration_ns", unsigned, call->exit_ns - call->entry_ns);
    MEMBER_IF(out, "entered_earlier", boolean, call->entered_earlier);
    if (call->exit_ns)
        SW_MEMBER(out, "result", signed, call->result);
    TEXT_IF(out, "reason", call->reason);
    MEMBER_IF(out, "last_seen_ns", unsigned, call->last_seen_ns);
    if (!call->is_lock) {
        SW_MEMBER(out, "fd", signed, call->fd);
        MEMBER_IF(out, "bytes", unsigned, call->bytes);
        TEXT_IF(out, "target", call->target);
        return;
    }
    const struct selfwatch_module *module =
        selfwatch_reader_module(event->process, SELFWATCH_FRAME_MODULE(call->lock));
    const char *variable = module && printer->stacks <= SW_STACKS_LINES
                               ? selfwatch_reader_variable(event->process, call->lock)
                               : NULL;
    SW_MEMBER(out, "lock", address, SELFWATCH_FRAME_ADDRESS(call->lock) + (module ? module->bias : 0));
    MEMBER_IF(out, "variable", text, variable);
    MEMBER_IF(out, "holder", unsigned, call->holder);
}

static void print_detail(struct sw_printer *printer, const struct selfwatch_event *event)
{
    struct sw_lines_out *out = &printer->out;
    switch (event->type) {
    case SELFWATCH_EVENT_PROCESS:
        print_process(out, event->process);
        break;
    case SELFWATCH_EVENT_END:
        SW_MEMBER(out, "how", text, event->end->how);
        if (strcmp(event->end->how, "exit") == 0 || strcmp(event->end->how, "signal") == 0)
            SW_MEMBER(out, "status", signed, event->end->status);
        break;
    case SELFWATCH_EVENT_LOSS:
        SW_MEMBER(out, "kind", text, event->loss->kind);
        SW_MEMBER(out, "count", unsigned, event->loss->count);
        SW_MEMBER(out, "text", text, event->loss->text);
        SW_MEMBER(out, "path", text, event->process->path);
        break;
    case SELFWATCH_EVENT_NOTE:
        SW_MEMBER(out, "kind", text, event->note->kind);
        SW_MEMBER(out, "text", text, event->note->text);
        break;
    case SELFWATCH_EVENT_COUNTERS:
        print_counters(out, event->counters, false);
        print_counters(out, event->counters, true);
        break;
    case SELFWATCH_EVENT_SAMPLE:
        print_sample(out, event->sample);
        break;
    case SELFWATCH_EVENT_THREAD_START ... SELFWATCH_EVENT_THREAD_END:
        SW_MEMBER(out, "name", text, event->thread->name);
        break;
    case SELFWATCH_EVENT_MODULE:
        print_module(out, event->module);
        break;
    case SELFWATCH_EVENT_PAUSE:
        print_pause(out, event->pause);
        break;
    case SELFWATCH_EVENT_INCIDENT:
        print_incident(out, event->incident);
        break;
    case SELFWATCH_EVENT_CONTEXT_SWITCH:
        SW_MEMBER(out, "count", unsigned, event->context_switch->count);
        break;
    case SELFWATCH_EVENT_IO_CALL ... SELFWATCH_EVENT_CALL_EXIT:
        print_call(printer, event);
        break;
    case SELFWATCH_EVENT_ALL:
    case SELFWATCH_EVENT_TYPE_LIMIT:
        break;
    }
}

static const struct sw_recent_frame *look_up(struct sw_printer *printer,
                                             const struct selfwatch_process *process, uint64_t frame)
{
    static const struct selfwatch_location unknown = {.function = "[unknown]", .module = "[unknown]"};
    struct sw_recent_frame *recent =
        &printer->recent[(frame * 0x9e3779b97f4a7c15ULL >> 40) % SW_RECENT_FRAMES];
    /* Generated code may get its name later. */
    if (recent->location && recent->frame == frame && recent->process == process->index &&
        (recent->location->named || SELFWATCH_FRAME_MODULE(frame) != SELFWATCH_MODULE_NONE))
        return recent;
    const struct selfwatch_location *location = selfwatch_reader_resolve(
        process, frame, printer->stacks == SW_STACKS_LINES ? SELFWATCH_RESOLVE_LINES : 0);
    location = location ? location : &unknown;
    size_t length = sw_plain_length(location->function);
    *recent =
        (struct sw_recent_frame){frame, process->index, location, location->function[length] ? 0 : length};
    return recent;
}

static void print_names(struct sw_printer *printer, const struct selfwatch_event *event)
{
    struct sw_lines_out *out = &printer->out;
    sw_out_raw(out, ",\"stack\":[");
    for (size_t i = 0; i < event->stack->depth; i++) {
        const struct sw_recent_frame *recent = look_up(printer, event->process, event->stack->frames[i]);
        if (i)
            sw_out_raw(out, ",");
        if (recent->plain_length) {
            sw_out_raw(out, "\"");
            sw_out_bytes(out, recent->location->function, recent->plain_length);
            sw_out_raw(out, "\"");
        } else {
            sw_out_text(out, recent->location->function);
        }
        for (const struct selfwatch_location *outer = recent->location; (outer = outer->inlined_into);) {
            sw_out_raw(out, ",");
            sw_out_text(out, outer->function);
        }
    }
    sw_out_raw(out, "]");
}

static void print_frame(struct sw_lines_out *out, uint64_t frame, const struct selfwatch_location *location)
{
    uint32_t module = SELFWATCH_FRAME_MODULE(frame);
    sw_out_raw(out, "{\"module_id\":");
    sw_out_unsigned(out, module);
    SW_MEMBER(out, "address", address,
              module == SELFWATCH_MODULE_KERNEL ? frame : SELFWATCH_FRAME_ADDRESS(frame));
    if (location) {
        SW_MEMBER(out, "function", text, location->function);
        SW_MEMBER(out, "module", text, location->module);
        MEMBER_IF(out, "file", text, location->file);
        MEMBER_IF(out, "line", unsigned, location->line);
        MEMBER_IF(out, "inlined", boolean, location->inlined_into != NULL);
    }
    sw_out_raw(out, "}");
}

static void print_frames(struct sw_printer *printer, const struct selfwatch_event *event)
{
    sw_out_raw(&printer->out, ",\"frames\":[");
    const char *comma = "";
    for (size_t i = 0; i < event->stack->depth; i++) {
        uint64_t frame = event->stack->frames[i];
        const struct selfwatch_location *location =
            printer->stacks == SW_STACKS_LINES ? look_up(printer, event->process, frame)->location : NULL;
        do {
            sw_out_raw(&printer->out, comma);
            print_frame(&printer->out, frame, location);
            comma = ",";
        } while (location && (location = location->inlined_into));
    }
    sw_out_raw(&printer->out, "]");
}

void sw_print_event(struct sw_printer *printer, const struct selfwatch_event *event)
{
    struct sw_lines_out *out = &printer->out;
    sw_out_raw(out, "{\"type\":");
    sw_out_text(out, selfwatch_reader_type_name(event->type));
    SW_MEMBER(out, "time_ns", unsigned, event->time_ns);
    SW_MEMBER(out, "recording", unsigned, event->process->index);
    SW_MEMBER(out, "pid", unsigned, event->process->pid);
    MEMBER_IF(out, "tid", unsigned, event->tid);
    print_detail(printer, event);
    if (event->stack && printer->stacks != SW_STACKS_NONE) {
        if (printer->stacks != SW_STACKS_ADDRESSES)
            print_names(printer, event);
        if (printer->stacks != SW_STACKS_NAMES)
            print_frames(printer, event);
        MEMBER_IF(out, "stack_cut", boolean, event->stack->cut);
    }
    sw_out_raw(out, "}\n");
}
