#include "analyzers/profile/trace.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "agent/abi/sample_labels.h"
#include "analyzers/base/text.h"
#include "analyzers/profile/filter.h"
#include "analyzers/profile/runtime_code.h"
#include "analyzers/read/glibc/start.h"

static const struct sw_location no_stack = {.function = "[no stack]"};
static const struct sw_location cut = {.function = "[cut]"};
#define LABEL(id, text) [SW_LABEL_##id] = {.function = (text)},
static const struct sw_location labels[SW_LABEL_COUNT] = {SW_SAMPLE_LABELS(LABEL)};

/* A recorded function's key. A named frame's key is an empty one of these, followed by its texts and kind. */
struct function_key {
    const char *name, *module;
};

/* Freed through `function`, which must come first. */
struct named_function {
    struct sw_function function;
    struct sw_location at;
};

static void add_function(struct sw_tracer *tracer, struct sw_function *function, const char *name,
                         enum sw_frame_kind kind)
{
    *function = (struct sw_function){.name = name,
                                     .index = tracer->functions.count,
                                     .kind = kind,
                                     .passed_over = !sw_frame_kinds[kind].can_be_blamed,
                                     .placeholder = kind == SW_FRAME_KIND_OTHER};
    *SW_PUSH(&tracer->functions) = function;
}

static void add_frame(struct sw_tracer *tracer, sw_frame_list *frames, const struct sw_location *at,
                      enum sw_frame_kind kind)
{
    struct function_key key = {at->function, at->module};
    size_t index = sw_intern(&tracer->function_keys, &key, sizeof key);
    if (index == tracer->functions.count) {
        struct sw_function *function = sw_alloc(1, sizeof *function);
        add_function(tracer, function, at->function, kind);
        function->passed_over = function->passed_over || sw_is_runtime_code(at);
    }
    *SW_PUSH(frames) = (struct sw_frame){at, tracer->functions.items[index]};
}

struct sw_frame sw_frame_named(struct sw_tracer *tracer, const char *name, const char *module,
                               enum sw_frame_kind kind)
{
    module = module ? module : "";
    size_t name_offset = sizeof(struct function_key);
    size_t module_offset = name_offset + strlen(name) + 1;
    size_t size = module_offset + strlen(module) + 2;
    if (size > tracer->key_capacity) {
        tracer->key = sw_resize(tracer->key, 2, size);
        tracer->key_capacity = 2 * size;
    }
    memset(tracer->key, 0, name_offset);
    memcpy(tracer->key + name_offset, name, module_offset - name_offset);
    memcpy(tracer->key + module_offset, module, size - 1 - module_offset);
    tracer->key[size - 1] = (char)kind;
    size_t index = sw_intern(&tracer->function_keys, tracer->key, size);
    if (index == tracer->functions.count) {
        const char *kept = tracer->function_keys.keys.items[index].bytes;
        struct named_function *added = sw_alloc(1, sizeof *added);
        added->at.function = kept + name_offset;
        added->at.module = *module ? kept + module_offset : NULL;
        add_function(tracer, &added->function, added->at.function, kind);
    }
    struct named_function *named = (struct named_function *)tracer->functions.items[index];
    return (struct sw_frame){&named->at, &named->function};
}

struct sw_frame sw_frame_placeholder(struct sw_tracer *tracer, const char *name)
{
    return sw_frame_named(tracer, name, NULL, SW_FRAME_KIND_OTHER);
}

static enum sw_frame_kind kind_of(const struct sw_recording *recording, const struct sw_module *module,
                                  uint64_t frame)
{
    if (!module)
        return SW_FRAME_MODULE(frame) == SW_MODULE_KERNEL ? SW_FRAME_KIND_KERNEL : SW_FRAME_KIND_JIT;
    return strcmp(module->path, recording->process.executable) == 0 ? SW_FRAME_KIND_PROGRAM
                                                                    : SW_FRAME_KIND_LIBRARY;
}

static void note_if_unresolved(struct sw_tracer *tracer, const struct sw_module *module,
                               const struct sw_location *at)
{
    if (at->named || module->path[0] == '[')
        return;
    uint64_t *checked = sw_map_at(&tracer->checked_modules, (uintptr_t)at->module_path);
    if (*checked)
        return;
    *checked = 1;
    enum sw_module_state state = sw_symbols_module_state(tracer->symbols, module);
    if (state == SW_MODULE_SYMBOLS || (state == SW_MODULE_STRIPPED && sw_is_runtime_module(module->name)))
        return;
    if (!tracer->unresolved)
        tracer->unresolved = json_array();
    char *sentence = sw_format("%s %s", module->path, sw_module_state_text(state));
    sw_json_add_to_set(tracer->unresolved, sentence);
    free(sentence);
}

static void resolve(struct sw_tracer *tracer, const struct sw_recording *recording, uint64_t frame,
                    sw_frame_list *frames)
{
    const struct sw_module *module = sw_recording_module(recording, SW_FRAME_MODULE(frame));
    /* Lines inside libc help nobody, and its debug file is slow to load. */
    bool is_runtime = module && sw_is_runtime_module(module->name);
    enum sw_detail detail = is_runtime || tracer->names_only ? SW_DETAIL_NAMES : SW_DETAIL_LINES;
    struct sw_locations found = sw_symbols_frame(tracer->symbols, recording, frame, detail);
    for (size_t i = 0; i < found.count; i++)
        add_frame(tracer, frames, &found.items[i], kind_of(recording, module, frame));
    if (module)
        note_if_unresolved(tracer, module, &found.items[found.count - 1]);
}

/* A stripped program's entry point has no name to know it by. */
static void pass_over_entry_point(const sw_frame_list *frames)
{
    if (frames->count > 1 && strncmp(frames->items[frames->count - 2].at->function, SW_GLIBC_START_FUNCTION,
                                     strlen(SW_GLIBC_START_FUNCTION)) == 0)
        frames->items[frames->count - 1].function->passed_over = true;
}

void sw_frames_reverse(sw_frame_list *frames)
{
    for (size_t low = 0; low < frames->count / 2; low++) {
        struct sw_frame frame = frames->items[low];
        frames->items[low] = frames->items[frames->count - 1 - low];
        frames->items[frames->count - 1 - low] = frame;
    }
}

const struct sw_trace *sw_trace_of_frames(struct sw_tracer *tracer, sw_frame_list *frames)
{
    if (!frames->count)
        *SW_PUSH(frames) = sw_frame_placeholder(tracer, no_stack.function);
    size_t index = sw_intern(&tracer->trace_keys, frames->items, frames->count * sizeof *frames->items);
    if (index == tracer->traces.count) {
        struct sw_trace *trace = sw_alloc(1, sizeof *trace);
        *trace = (struct sw_trace){
            .frames = tracer->trace_keys.keys.items[index].bytes, .depth = frames->count, .index = index};
        trace->suppressed = sw_trace_matches(trace, tracer->suppress);
        trace->filtered = sw_filter_drops(tracer->filter, trace);
        *SW_PUSH(&tracer->traces) = trace;
    }
    frames->count = 0;
    return tracer->traces.items[index];
}

static const struct sw_trace *labelled_trace(struct sw_tracer *tracer, const struct sw_recording *recording,
                                             uint32_t stack_id, uint32_t label)
{
    const struct sw_stack *stack = sw_recording_stack(recording, stack_id);
    sw_frame_list frames = {0};
    for (size_t i = 0; stack && i < stack->depth; i++)
        resolve(tracer, recording, stack->frames[i], &frames);
    pass_over_entry_point(&frames);
    if (!stack || !frames.count)
        add_frame(tracer, &frames, &no_stack, SW_FRAME_KIND_OTHER);
    else if (stack->flags & SW_STACK_CUT)
        add_frame(tracer, &frames, &cut, SW_FRAME_KIND_OTHER);
    if (label != SW_LABEL_NONE && label < SW_LABEL_COUNT)
        add_frame(tracer, &frames, &labels[label], SW_FRAME_KIND_OTHER);
    const struct sw_trace *result = sw_trace_of_frames(tracer, &frames);
    free(frames.items);
    return result;
}

const struct sw_trace *sw_trace_under(struct sw_tracer *tracer, const struct sw_trace *trace,
                                      const char *label)
{
    sw_frame_list frames = {0};
    for (size_t depth = 0; depth < trace->depth; depth++)
        *SW_PUSH(&frames) = trace->frames[depth];
    *SW_PUSH(&frames) = sw_frame_placeholder(tracer, label);
    const struct sw_trace *result = sw_trace_of_frames(tracer, &frames);
    free(frames.items);
    return result;
}

const struct sw_trace *sw_trace_of(struct sw_tracer *tracer, const struct sw_recording *recording,
                                   uint32_t stack_id)
{
    return labelled_trace(tracer, recording, stack_id, SW_LABEL_NONE);
}

const struct sw_trace *sw_trace_of_sample(struct sw_tracer *tracer, const struct sw_recording *recording,
                                          const struct sw_sample_row *sample)
{
    return labelled_trace(tracer, recording, sample->stack, SW_LABEL_OF(sample->flags));
}

void sw_tracer_free(struct sw_tracer *tracer)
{
    SW_EACH(function, &tracer->functions)
        free(*function);
    SW_EACH(trace, &tracer->traces)
        free(*trace);
    free(tracer->functions.items);
    free(tracer->traces.items);
    sw_interner_free(&tracer->function_keys);
    sw_interner_free(&tracer->trace_keys);
    free(tracer->key);
    sw_map_free(&tracer->checked_modules);
    json_decref(tracer->unresolved);
}

static bool matches_frame(const char *pattern, const struct sw_location *at)
{
    const char *names[] = {at->function, at->file, at->path, at->module, at->module_path};
    for (size_t i = 0; i < SW_COUNT_OF(names); i++)
        if (names[i] && (strcmp(pattern, names[i]) == 0 || fnmatch(pattern, names[i], 0) == 0))
            return true;
    return false;
}

bool sw_trace_matches(const struct sw_trace *trace, const char *patterns)
{
    if (!patterns)
        return false;
    SW_AUTO_FREE char *list = sw_copy_text(patterns);
    char *rest = NULL;
    for (char *pattern = strtok_r(list, SW_PATTERN_SEPARATORS, &rest); pattern;
         pattern = strtok_r(NULL, SW_PATTERN_SEPARATORS, &rest))
        for (size_t depth = 0; depth < trace->depth; depth++)
            if (matches_frame(pattern, trace->frames[depth].at))
                return true;
    return false;
}

size_t sw_trace_find(const struct sw_trace *trace, const struct sw_function *function)
{
    size_t depth = 0;
    while (depth < trace->depth && trace->frames[depth].function != function)
        depth++;
    return depth;
}

size_t sw_trace_next_own(const struct sw_trace *trace, size_t from)
{
    while (from < trace->depth && trace->frames[from].function->passed_over)
        from++;
    return from;
}

size_t sw_trace_owner_depth(const struct sw_trace *trace)
{
    size_t depth = sw_trace_next_own(trace, 0);
    return depth < trace->depth ? depth : 0;
}

const struct sw_frame *sw_trace_owner(const struct sw_trace *trace)
{
    return &trace->frames[sw_trace_owner_depth(trace)];
}

const struct sw_frame *sw_trace_named_caller(const struct sw_trace *trace, size_t depth)
{
    while ((depth = sw_trace_next_own(trace, depth + 1)) < trace->depth)
        if (trace->frames[depth].at->named)
            return &trace->frames[depth];
    return NULL;
}

char *sw_frame_text(const struct sw_frame *frame)
{
    const struct sw_location *at = frame->at;
    if (at->file && at->line)
        return sw_format("%s  %s:%u", at->function, at->file, at->line);
    return sw_copy_text(at->function);
}

char *sw_trace_place(const struct sw_trace *trace, size_t depth)
{
    const struct sw_location *at = trace->frames[depth].at;
    if (at->file && at->line)
        return sw_format("%s (%s:%u)", at->function, at->file, at->line);
    if (at->named)
        return sw_format("%s (%s)", at->function, at->module);
    const struct sw_frame *caller = sw_trace_named_caller(trace, depth);
    return caller ? sw_format("%s (under %s)", at->function, caller->at->function)
                  : sw_copy_text(at->function);
}

/* Where the run of frames that reads as one ends: those of one function, or else unnamed ones that lead to a
 * named caller. `*count` is how many it has. */
static size_t end_of_run(const struct sw_trace *trace, size_t start, bool fold_unnamed, size_t *count)
{
    const struct sw_frame *first = &trace->frames[start];
    size_t depth = start;
    *count = 0;
    do {
        ++*count;
        depth = sw_trace_next_own(trace, depth + 1);
    } while (depth < trace->depth && (fold_unnamed ? !trace->frames[depth].at->named
                                                   : trace->frames[depth].function == first->function));
    return depth;
}

char *sw_trace_text(const struct sw_trace *trace, size_t from, size_t limit)
{
    struct sw_buffer text;
    FILE *out = sw_buffer_open(&text);
    size_t depth = from;
    for (size_t shown = 0; depth < trace->depth && shown < limit; shown++) {
        const struct sw_frame *frame = &trace->frames[depth];
        bool fold_unnamed = shown && !frame->at->named && sw_trace_named_caller(trace, depth);
        size_t count = 0;
        depth = end_of_run(trace, depth, fold_unnamed, &count);
        char *name = fold_unnamed && count > 1 ? sw_format("(%zu unnamed)", count) : sw_frame_text(frame);
        fprintf(out, "%s%s", shown ? SW_CALLED_FROM : "", name);
        if (count > 1 && !fold_unnamed)
            fprintf(out, " (%zu deep)", count);
        free(name);
    }
    if (depth < trace->depth)
        fputs(SW_CALLED_FROM "...", out);
    return sw_buffer_close(&text);
}

char *sw_trace_own_text(const struct sw_trace *trace, size_t limit)
{
    return sw_trace_text(trace, sw_trace_owner_depth(trace), limit);
}

json_t *sw_frame_json(const struct sw_frame *frame)
{
    static const struct sw_location nowhere;
    const struct sw_location *at = frame ? frame->at : &nowhere;
    json_t *object = json_object();
    sw_json_set_text(object, "function", at->function);
    sw_json_set_text(object, "module", at->module);
    sw_json_set_text(object, "file", at->file);
    json_object_set_new(object, "line", at->line ? json_integer(at->line) : json_null());
    if (at->inlined)
        json_object_set_new(object, "inlined", json_true());
    return object;
}

json_t *sw_trace_json(const struct sw_trace *trace)
{
    json_t *frames = json_array();
    for (size_t depth = 0; depth < trace->depth; depth++)
        if (trace->frames[depth].at != &no_stack)
            json_array_append_new(frames, sw_frame_json(&trace->frames[depth]));
    return frames;
}
