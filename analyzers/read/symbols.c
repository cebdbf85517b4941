#include "analyzers/read/symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/base/buffer.h"
#include "analyzers/read/elf/demangle.h"
#include "analyzers/read/elf/lines.h"
#include "analyzers/read/elf/loaded_image.h"
#include "analyzers/read/elf/names.h"
#include "analyzers/read/kernel_names.h"

#define RECENT_MODULES 256

/* What is known of one build, whatever paths it was loaded from. */
struct image {
    enum sw_module_state state;
    struct sw_names names;
    struct sw_lines *lines;
};

/* A build at a path. */
struct known_module {
    struct sw_module module; /* the resolver owns its texts */
    struct image *image;
    bool tried_lines;
    struct sw_map answers; /* from address and detail to an index of answers, plus one */
};

struct module_key {
    const char *path;
    uint64_t file_size, file_mtime_ns, build_id_size;
    uint8_t build_id[32];
};

struct sw_symbols {
    sw_debug_dirs debug_dirs;
    struct sw_builds builds;
    struct sw_interner generated_locations, recording_paths;
    SW_ARRAY(struct sw_map) generated_by_address; /* in step with recording_paths; values are locations */
    struct sw_interner texts, module_keys;
    SW_ARRAY(struct known_module *) modules; /* in step with module_keys */
    SW_ARRAY(struct image *) images;
    struct sw_interner build_keys;
    struct sw_map image_by_build;
    SW_ARRAY(struct sw_locations) answers;
    struct known_module *recent[RECENT_MODULES]; /* a guess for each module id, to save hashing its path */
    struct sw_kernel_names *kernel_names;        /* read at the first kernel frame */
    struct sw_map kernel_answers;                /* from a name to an index of answers, plus one */
    struct sw_location generated, kernel, unknown;
    struct sw_kept_names kept;
    struct sw_interner kept_folders; /* those already read */
    bool keeps_names;
};

static struct sw_location outside_modules(struct sw_symbols *symbols, const char *label)
{
    const char *text = sw_intern_text(&symbols->texts, label);
    return (struct sw_location){.function = text, .module = text, .module_path = text};
}

struct sw_symbols *sw_symbols_new(const char *const *debug_dirs, size_t debug_dir_count)
{
    struct sw_symbols *symbols = sw_alloc(1, sizeof *symbols);
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < debug_dir_count; i++)
        sw_symbols_add_debug_dir(symbols, debug_dirs[i]);
    symbols->debug_dirs.builds = &symbols->builds;
    symbols->generated = outside_modules(symbols, "[generated]");
    symbols->kernel = outside_modules(symbols, "[kernel]");
    symbols->unknown = outside_modules(symbols, "[unknown]");
    return symbols;
}

void sw_symbols_free(struct sw_symbols *symbols)
{
    if (!symbols)
        return;
    SW_EACH(dir, &symbols->debug_dirs)
        free(*dir);
    SW_EACH(known, &symbols->modules) {
        sw_map_free(&(*known)->answers);
        free(*known);
    }
    SW_EACH(image, &symbols->images) {
        sw_names_free(&(*image)->names);
        sw_lines_close((*image)->lines);
        free(*image);
    }
    SW_EACH(answer, &symbols->answers)
        free((void *)answer->items);
    SW_EACH(map, &symbols->generated_by_address)
        sw_map_free(map);
    free(symbols->generated_by_address.items);
    sw_interner_free(&symbols->generated_locations);
    sw_interner_free(&symbols->recording_paths);
    sw_builds_free(&symbols->builds);
    free(symbols->debug_dirs.items);
    free(symbols->modules.items);
    free(symbols->images.items);
    free(symbols->answers.items);
    sw_interner_free(&symbols->texts);
    sw_interner_free(&symbols->module_keys);
    sw_interner_free(&symbols->build_keys);
    sw_map_free(&symbols->image_by_build);
    sw_map_free(&symbols->kernel_answers);
    sw_kernel_names_free(symbols->kernel_names);
    sw_kept_names_free(&symbols->kept);
    sw_interner_free(&symbols->kept_folders);
    free(symbols);
}

void sw_symbols_add_debug_dir(struct sw_symbols *symbols, const char *folder)
{
    *SW_PUSH(&symbols->debug_dirs) = sw_copy_text(folder);
}

void sw_symbols_hold(struct sw_symbols *symbols, const struct sw_module *module, int open_folder)
{
    sw_elf_hold_module(&symbols->debug_dirs, module, open_folder);
}

struct sw_kept_names *sw_symbols_keep_names(struct sw_symbols *symbols, int folder)
{
    symbols->keeps_names = true;
    sw_kept_load(&symbols->kept, folder);
    return &symbols->kept;
}

struct sw_kept_names *sw_symbols_kept(struct sw_symbols *symbols)
{
    return symbols->keeps_names ? &symbols->kept : NULL;
}

static struct sw_kept_answer recall(struct sw_symbols *symbols, const struct sw_recording *recording,
                                    const struct sw_module *module, const char *question)
{
    if (!symbols->keeps_names && recording->path) {
        SW_AUTO_FREE char *path =
            sw_format("%.*s.", (int)(basename(recording->path) - recording->path), recording->path);
        size_t known = symbols->kept_folders.keys.count;
        bool is_new = sw_intern(&symbols->kept_folders, path, strlen(path)) == known;
        int folder = is_new ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
        if (folder >= 0) {
            sw_kept_load(&symbols->kept, folder);
            close(folder);
        }
    }
    return sw_kept_get(&symbols->kept, module, question);
}

const char *sw_symbols_recall(struct sw_symbols *symbols, const struct sw_recording *recording,
                              const struct sw_module *module, const char *question)
{
    const char *text = recall(symbols, recording, module, question).text;
    return text ? sw_intern_text(&symbols->texts, text) : NULL;
}

void sw_symbols_remember(struct sw_symbols *symbols, const struct sw_module *module, const char *question,
                         const char *answer)
{
    if (symbols->keeps_names)
        sw_kept_put(&symbols->kept, module, question, SW_KEPT_DETAIL, answer);
}

static struct sw_map *generated_of(struct sw_symbols *symbols, const struct sw_recording *recording)
{
    const char *path = recording->path ? recording->path : "";
    size_t index = sw_intern(&symbols->recording_paths, path, strlen(path));
    if (index == symbols->generated_by_address.count)
        return SW_PUSH(&symbols->generated_by_address);
    return &symbols->generated_by_address.items[index];
}

void sw_symbols_name_generated(struct sw_symbols *symbols, const struct sw_recording *recording,
                               const sw_generated_names *names)
{
    struct sw_map *by_address = generated_of(symbols, recording);
    struct sw_location location;
    memset(&location, 0, sizeof location); /* the struct's padding is part of the key */
    location.module = location.module_path = symbols->generated.module;
    location.named = true;
    SW_EACH(name, names) {
        uint64_t *known = sw_map_at(by_address, name->address);
        *known = 0;
        if (!name->name || name->ambiguous)
            continue;
        location.function = sw_intern_text(&symbols->texts, name->name);
        size_t index = sw_intern(&symbols->generated_locations, &location, sizeof location);
        *known = (uintptr_t)symbols->generated_locations.keys.items[index].bytes;
    }
}

static bool add_symbols_and_close(struct sw_names *names, struct sw_elf_file *file)
{
    bool is_full = sw_names_add_symbols(names, file->elf);
    sw_elf_close(file);
    return is_full;
}

static struct image *load_image(const sw_debug_dirs *dirs, const struct sw_module *module)
{
    struct image *image = sw_alloc(1, sizeof *image);
    struct sw_names *names = &image->names;
    struct sw_elf_file main;
    struct sw_elf_file other;
    image->state = sw_elf_open_module(dirs, module, &main);
    GElf_Shdr header;
    if (sw_elf_section(main.elf, SW_LOADED_IMAGE_SECTION, &header))
        image->state = SW_MODULE_LOADED;
    if ((main.elf && sw_names_add_symbols(names, main.elf)) ||
        (sw_elf_open_debug(dirs, module, &main, &other) && add_symbols_and_close(names, &other)) ||
        (sw_elf_open_embedded(&main, &other) && add_symbols_and_close(names, &other)))
        image->state = SW_MODULE_SYMBOLS;
    if (main.elf) {
        sw_names_add_unwind_entries(names, main.elf);
        sw_names_add_stubs(names, main.elf);
    }
    sw_elf_close(&main);
    return image;
}

static struct module_key key_of(const struct sw_module *module, const char *path)
{
    const struct sw_module_head *head = &module->head;
    struct module_key key = {path, head->file_size, head->file_mtime_ns, head->build_id_size, {0}};
    memcpy(key.build_id, head->build_id, head->build_id_size);
    return key;
}

/* A build is shared between paths only with its symbols: another copy may have what this one lacks. */
static struct image *image_of(struct sw_symbols *symbols, const struct sw_module *module)
{
    size_t build = sw_intern(&symbols->build_keys, module->head.build_id, module->head.build_id_size);
    struct image *image = (struct image *)sw_map_get(&symbols->image_by_build, build);
    if (image)
        return image;
    image = load_image(&symbols->debug_dirs, module);
    *SW_PUSH(&symbols->images) = image;
    if (module->head.build_id_size && image->state == SW_MODULE_SYMBOLS)
        *sw_map_at(&symbols->image_by_build, build) = (uintptr_t)image;
    return image;
}

static bool is_same_module(const struct sw_module *a, const struct sw_module *b)
{
    struct module_key a_key = key_of(a, NULL);
    struct module_key b_key = key_of(b, NULL);
    return memcmp(&a_key, &b_key, sizeof a_key) == 0 && strcmp(a->path, b->path) == 0;
}

static struct known_module *get_known(struct sw_symbols *symbols, const struct sw_module *module)
{
    struct known_module **recent = &symbols->recent[module->head.id % RECENT_MODULES];
    if (*recent && is_same_module(&(*recent)->module, module))
        return *recent;
    struct module_key key = key_of(module, sw_intern_text(&symbols->texts, module->path));
    size_t index = sw_intern(&symbols->module_keys, &key, sizeof key);
    if (index == symbols->modules.count) {
        struct known_module *known = sw_alloc(1, sizeof *known);
        known->module = *module;
        known->module.path = (char *)key.path;
        known->module.name = sw_intern_text(&symbols->texts, module->name);
        known->image = image_of(symbols, module);
        *SW_PUSH(&symbols->modules) = known;
    }
    return *recent = symbols->modules.items[index];
}

/* Frees `text`. */
static const char *keep(struct sw_symbols *symbols, char *text)
{
    const char *kept = sw_intern_text(&symbols->texts, text);
    free(text);
    return kept;
}

static void name_function(struct sw_symbols *symbols, const struct known_module *known, uint64_t address,
                          struct sw_location *location)
{
    const struct sw_names *names = &known->image->names;
    const struct sw_elf_symbol *symbol = sw_names_function(names, address);
    location->named = symbol != NULL;
    if (!symbol) {
        uint64_t start = sw_names_function_start(names, address);
        location->function = keep(symbols, sw_format("%s+0x%" PRIx64, known->module.name, start));
        return;
    }
    location->function = keep(symbols, sw_plain_name(symbol->name));
    if (symbol->is_stub)
        location->function = keep(symbols, sw_format("%s@plt", location->function));
}

static struct sw_lines *lines_of(struct sw_symbols *symbols, struct known_module *known)
{
    if (!known->image->lines && !known->tried_lines)
        known->image->lines = sw_lines_open(&symbols->debug_dirs, &known->module);
    known->tried_lines = true;
    return known->image->lines;
}

static struct sw_locations resolve(struct sw_symbols *symbols, struct known_module *known, uint64_t address,
                                   enum sw_detail detail)
{
    struct sw_source_place places[SW_MAX_INLINED + 1];
    size_t count =
        sw_lines_find(detail == SW_DETAIL_LINES ? lines_of(symbols, known) : NULL, address, places);
    struct sw_location *items = sw_alloc(count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        struct sw_location *location = &items[i];
        *location = (struct sw_location){
            .module = known->module.name, .module_path = known->module.path, .line = places[i].line};
        location->address = address;
        location->function_start = sw_names_function_start(&known->image->names, address);
        if (places[i].path) {
            location->path = sw_intern_text(&symbols->texts, places[i].path);
            location->file = sw_intern_text(&symbols->texts, basename(places[i].path));
        }
        if (places[i].build_folder)
            location->build_folder = sw_intern_text(&symbols->texts, places[i].build_folder);
        if (places[i].inlined_function) {
            location->function = keep(symbols, places[i].inlined_function);
            location->named = location->inlined = true;
        }
    }
    name_function(symbols, known, address, &items[count - 1]);
    return (struct sw_locations){items, count};
}

static enum sw_kept_rank rank_of(const struct known_module *known, struct sw_locations found)
{
    const struct sw_location *last = &found.items[found.count - 1];
    if (last->named)
        return last->path ? SW_KEPT_DETAIL : SW_KEPT_NAME;
    return known->image->state <= SW_MODULE_LOADED ? SW_KEPT_OFFSET : SW_KEPT_NOTHING;
}

/* The function's start, then for each location its name, path and line, all parted by tabs. To free; NULL if
 * a text holds a tab. */
static char *encode(struct sw_locations found)
{
    struct sw_buffer text;
    FILE *out = sw_buffer_open(&text);
    bool plain = true;
    fprintf(out, "%" PRIx64, found.items[0].function_start);
    for (const struct sw_location *at = found.items; at < found.items + found.count; at++) {
        const char *name = at->named ? at->function : "", *path = at->path ? at->path : "";
        plain &= !strchr(name, '\t') && !strchr(path, '\t');
        fprintf(out, "\t%s\t%s\t%u", name, path, at->line);
    }
    char *encoded = sw_buffer_close(&text);
    if (plain)
        return encoded;
    free(encoded);
    return NULL;
}

/* Has no items if the text is damaged. */
static struct sw_locations decode(struct sw_symbols *symbols, const struct known_module *known,
                                  uint64_t address, enum sw_detail detail, const char *encoded)
{
    size_t tabs = 0;
    for (const char *at = encoded; *at; at++)
        tabs += *at == '\t';
    SW_AUTO_FREE char *copy = sw_copy_text(encoded);
    char *rest = copy;
    uint64_t start = strtoull(strsep(&rest, "\t"), NULL, 16);
    size_t stored = tabs / 3, count = detail == SW_DETAIL_LINES ? stored : 1;
    if (!stored || tabs % 3 || stored > SW_MAX_INLINED + 1 || start > address)
        return (struct sw_locations){0};
    struct sw_location *items = sw_alloc(count, sizeof *items);
    for (size_t i = 0; i < stored; i++) {
        const char *name = strsep(&rest, "\t"), *path = strsep(&rest, "\t"), *line = strsep(&rest, "\t");
        struct sw_location *at = &items[count == stored ? i : 0];
        *at = (struct sw_location){.module = known->module.name,
                                   .module_path = known->module.path,
                                   .named = *name != '\0',
                                   .inlined = i + 1 < stored,
                                   .kept = true,
                                   .address = address,
                                   .function_start = start};
        at->function = *name ? sw_intern_text(&symbols->texts, name)
                             : keep(symbols, sw_format("%s+0x%" PRIx64, known->module.name, start));
        if (*path && detail == SW_DETAIL_LINES) {
            at->path = sw_intern_text(&symbols->texts, path);
            at->file = sw_intern_text(&symbols->texts, basename(path));
            at->line = (unsigned)strtoul(line, NULL, 10);
        }
    }
    return (struct sw_locations){items, count};
}

/* What the module's files say, unless the run has kept more. */
static struct sw_locations best_answer(struct sw_symbols *symbols, const struct sw_recording *recording,
                                       struct known_module *known, uint64_t address, enum sw_detail detail)
{
    struct sw_locations found = resolve(symbols, known, address, detail);
    enum sw_kept_rank rank = rank_of(known, found);
    char question[20];
    snprintf(question, sizeof question, "%" PRIx64, address);
    SW_AUTO_FREE char *encoded = symbols->keeps_names ? encode(found) : NULL;
    if (encoded)
        sw_kept_put(&symbols->kept, &known->module, question, rank, encoded);
    if (rank >= (detail == SW_DETAIL_LINES ? SW_KEPT_DETAIL : SW_KEPT_NAME))
        return found;
    struct sw_kept_answer kept = recall(symbols, recording, &known->module, question);
    struct sw_locations earlier =
        kept.rank > rank ? decode(symbols, known, address, detail, kept.text) : (struct sw_locations){0};
    if (!earlier.items)
        return found;
    free((void *)found.items);
    return earlier;
}

static struct sw_locations in_kernel(struct sw_symbols *symbols, const char *boot_id, uint64_t address)
{
    if (!symbols->kernel_names)
        symbols->kernel_names = sw_kernel_names_read("/proc/kallsyms", SW_BOOT_ID_PATH);
    const char *name = sw_kernel_function(symbols->kernel_names, boot_id, address);
    if (!name)
        return (struct sw_locations){&symbols->kernel, 1};
    uint64_t *index = sw_map_at(&symbols->kernel_answers, (uintptr_t)name);
    if (!*index) {
        struct sw_location *location = sw_alloc(1, sizeof *location);
        *location = symbols->kernel;
        location->function = sw_intern_text(&symbols->texts, name);
        location->named = true;
        *SW_PUSH(&symbols->answers) = (struct sw_locations){location, 1};
        *index = symbols->answers.count;
    }
    return symbols->answers.items[*index - 1];
}

struct sw_locations sw_symbols_frame(struct sw_symbols *symbols, const struct sw_recording *recording,
                                     uint64_t frame, enum sw_detail detail)
{
    uint32_t id = SW_FRAME_MODULE(frame);
    if (id == SW_MODULE_KERNEL && recording->boot_id)
        return in_kernel(symbols, recording->boot_id, frame);
    uint64_t generated = id == SW_MODULE_NONE ? sw_map_get(generated_of(symbols, recording), frame) : 0;
    if (generated)
        return (struct sw_locations){(const struct sw_location *)generated, 1};
    if (id == SW_MODULE_NONE || id == SW_MODULE_KERNEL)
        return (struct sw_locations){id == SW_MODULE_NONE ? &symbols->generated : &symbols->kernel, 1};
    const struct sw_module *module = sw_recording_module(recording, id);
    if (!module)
        return (struct sw_locations){&symbols->unknown, 1};
    struct known_module *known = get_known(symbols, module);
    uint64_t *index = sw_map_at(&known->answers, SW_FRAME(detail, frame));
    if (!*index) {
        struct sw_locations answer = best_answer(symbols, recording, known, SW_FRAME_ADDRESS(frame), detail);
        *SW_PUSH(&symbols->answers) = answer;
        *index = symbols->answers.count;
    }
    return symbols->answers.items[*index - 1];
}

const char *sw_symbols_data(struct sw_symbols *symbols, const struct sw_recording *recording, uint64_t object)
{
    const struct sw_module *module = sw_recording_module(recording, SW_FRAME_MODULE(object));
    uint64_t address = SW_FRAME_ADDRESS(object);
    if (!module)
        return NULL;
    const struct sw_elf_symbol *symbol =
        sw_names_variable(&get_known(symbols, module)->image->names, address);
    char question[32];
    snprintf(question, sizeof question, "variable:%" PRIx64, address);
    if (!symbol)
        return sw_symbols_recall(symbols, recording, module, question);
    const char *name = keep(symbols, sw_plain_name(symbol->name));
    if (address != symbol->start)
        name = keep(symbols, sw_format("%s+0x%" PRIx64, name, address - symbol->start));
    sw_symbols_remember(symbols, module, question, name);
    return name;
}

enum sw_module_state sw_symbols_module_state(struct sw_symbols *symbols, const struct sw_module *module)
{
    return get_known(symbols, module)->image->state;
}

const char *sw_module_state_text(enum sw_module_state state)
{
    static const char *const texts[] = {
        [SW_MODULE_SYMBOLS] = "has symbols",
        [SW_MODULE_STRIPPED] = "is stripped, so only its exported functions have names",
        [SW_MODULE_LOADED] = "was deleted or replaced, so only its exported functions have names",
        [SW_MODULE_MISSING] = "was not found",
        [SW_MODULE_REPLACED] = "has changed on disk since it ran",
        [SW_MODULE_UNREADABLE] = "cannot be read as an ELF file",
    };
    return texts[state];
}
