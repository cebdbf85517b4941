#include "analyzers/formats/export/pprof_tables.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/base/text.h"

enum {
    MAPPING_ID = 1,
    MAPPING_START = 2,
    MAPPING_LIMIT = 3,
    MAPPING_FILENAME = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILENAME = 4 };

static uint64_t intern_string(struct sw_pprof_tables *tables, const char *text)
{
    size_t known = tables->strings.keys.count;
    size_t index = sw_intern(&tables->strings, text, strlen(text));
    if (index == known)
        sw_proto_bytes(&tables->profile, SW_PPROF_STRING_TABLE, text, strlen(text));
    return index;
}

uint64_t sw_pprof_string(struct sw_pprof_tables *tables, const char *untrusted)
{
    if (!tables->strings.keys.count) /* the format wants this one first */
        intern_string(tables, "");
    SW_AUTO_FREE char *text = sw_text_safe(untrusted, SW_TEXT_PLAIN);
    uint64_t index = intern_string(tables, text);
    return index;
}

/* A process that loaded two builds from one path gives no build id, since a frame might be of either. */
static const struct sw_module *module_at(const struct sw_recording *recording, const char *path,
                                         bool *one_build)
{
    const struct sw_module *found = NULL;
    *one_build = true;
    SW_EACH(module, &recording->modules) {
        if (strcmp(module->path, path) != 0)
            continue;
        if (found && memcmp(found->head.build_id, module->head.build_id, module->head.build_id_size) != 0)
            *one_build = false;
        found = module;
    }
    return found;
}

uint64_t sw_pprof_mapping(struct sw_pprof_tables *tables, const struct sw_recording *recording,
                          const char *path)
{
    bool one_build = true;
    const struct sw_module *module = path ? module_at(recording, path, &one_build) : NULL;
    if (!module)
        return 0;
    const struct sw_module_head *head = &module->head;
    char build_id[2 * sizeof head->build_id + 1] = "";
    for (size_t i = 0; one_build && i < head->build_id_size; i++)
        snprintf(build_id + 2 * i, 3, "%02x", head->build_id[i]);
    uint64_t key[] = {sw_pprof_string(tables, path), sw_pprof_string(tables, build_id),
                      head->end - head->start};
    uint64_t id = sw_intern(&tables->mappings, key, sizeof key) + 1;
    if (id <= tables->biases.count)
        return id;
    *SW_PUSH(&tables->biases) = head->bias;
    sw_proto mapping = {0};
    sw_proto_number(&mapping, MAPPING_ID, id);
    sw_proto_number(&mapping, MAPPING_START, head->start);
    sw_proto_number(&mapping, MAPPING_LIMIT, head->end);
    sw_proto_number(&mapping, MAPPING_FILENAME, key[0]);
    sw_proto_number(&mapping, MAPPING_BUILD_ID, key[1]);
    /* Functions, files, lines and inlined frames: pprof is not to look them up again. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        sw_proto_number(&mapping, field, true);
    sw_proto_nest(&tables->profile, SW_PPROF_MAPPING, &mapping);
    return id;
}

/* A function gets no system name, because pprof would then simplify the name and drop whatever is in <> or
 * (). */
static uint64_t function_id(struct sw_pprof_tables *tables, const struct sw_location *at)
{
    uint64_t key[] = {sw_pprof_string(tables, at->function),
                      sw_pprof_string(tables, at->path ? at->path : at->file)};
    size_t known = tables->functions.keys.count;
    uint64_t id = sw_intern(&tables->functions, key, sizeof key) + 1;
    if (id <= known)
        return id;
    sw_proto function = {0};
    sw_proto_number(&function, FUNCTION_ID, id);
    sw_proto_number(&function, FUNCTION_NAME, key[0]);
    sw_proto_number(&function, FUNCTION_FILENAME, key[1]);
    sw_proto_nest(&tables->profile, SW_PPROF_FUNCTION, &function);
    return id;
}

/* Every process's addresses are moved to where the first had the module. */
static uint64_t location_id(struct sw_pprof_tables *tables, const struct sw_recording *recording,
                            const struct sw_frame *frames, size_t count)
{
    uint64_t *id = sw_map_at(&tables->location_ids, (uintptr_t)frames->at);
    if (*id)
        return *id;
    *id = ++tables->location_count;
    uint64_t mapping = sw_pprof_mapping(tables, recording, frames->at->module_path);
    sw_proto location = {0};
    sw_proto_number(&location, LOCATION_ID, *id);
    sw_proto_number(&location, LOCATION_MAPPING, mapping);
    if (mapping)
        sw_proto_number(&location, LOCATION_ADDRESS, frames->at->address + tables->biases.items[mapping - 1]);
    for (size_t i = 0; i < count; i++) {
        sw_proto line = {0};
        sw_proto_number(&line, LINE_FUNCTION, function_id(tables, frames[i].at));
        sw_proto_number(&line, LINE_NUMBER, frames[i].at->line);
        sw_proto_nest(&location, LOCATION_LINE, &line);
    }
    sw_proto_nest(&tables->profile, SW_PPROF_LOCATION, &location);
    return *id;
}

sw_proto sw_pprof_locations(struct sw_pprof_tables *tables, const struct sw_recording *recording,
                            const struct sw_trace *trace)
{
    sw_proto ids = {0};
    size_t first = 0;
    for (size_t depth = 0; depth < trace->depth; depth++) {
        if (trace->frames[depth].at->inlined && depth + 1 < trace->depth)
            continue;
        sw_proto_element(&ids, location_id(tables, recording, trace->frames + first, depth + 1 - first));
        first = depth + 1;
    }
    return ids;
}

void sw_pprof_tables_free(struct sw_pprof_tables *tables)
{
    free(tables->profile.items);
    free(tables->biases.items);
    sw_interner_free(&tables->strings);
    sw_interner_free(&tables->mappings);
    sw_interner_free(&tables->functions);
    sw_map_free(&tables->location_ids);
}
