#include "agent/watch/process/modules.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>

#include "agent/abi/functions.h"
#include "agent/core/base/notes.h"
#include "agent/core/base/private_heap.h"
#include "agent/core/glibc/find_object.h"
#include "agent/core/stacks/walk.h"
#include "agent/watch/process/module_file.h"

#define MAX_PERMANENT 1024U

struct module {
    struct sw_module_head head;
    struct sw_loaded loaded;
    uint32_t checked; /* sw_unloads when `loaded` was last known to hold */
    char path[];
};

/* A module is complete before it is counted, so a child of fork can go on with the table. */
static struct module *modules[SW_MAX_MODULES];
static _Atomic uint32_t module_count;
static uintptr_t permanent[MAX_PERMANENT];

void sw_modules_init(void)
{
    /* The list is not taken from _r_debug, of which a program may have a stale copy. */
    struct dl_find_object own;
    if (_dl_find_object(modules, &own) != 0)
        return;
    const struct link_map *map = own.dlfo_link_map;
    while (map->l_prev)
        map = map->l_prev;
    for (size_t i = 0; map && i < MAX_PERMANENT; map = map->l_next)
        permanent[i++] = (uintptr_t)map;
}

static bool is_permanent(uintptr_t link_map)
{
    for (size_t i = 0; i < MAX_PERMANENT && permanent[i]; i++)
        if (permanent[i] == link_map)
            return true;
    return false;
}

static bool same_file(const struct module *module, const struct sw_module_head *head, const char *path)
{
    return strcmp(module->path, path) == 0 &&
           memcmp(module->head.build_id, head->build_id, sizeof head->build_id) == 0 &&
           (head->build_id_size || module->head.file_mtime_ns == head->file_mtime_ns);
}

/* A library that is loaded again keeps its id, since frames do not depend on where it is. */
static struct module *module_of_file(const struct sw_module_head *head, const char *path)
{
    uint32_t count = module_count;
    for (uint32_t i = 0; i < count; i++)
        if (same_file(modules[i], head, path))
            return modules[i];
    size_t path_size = strlen(path) + 1;
    struct module *module = count < SW_MAX_MODULES ? sw_allocate(sizeof *module + path_size) : NULL;
    if (!module) {
        sw_note(SW_NOTE_FEATURE_OFF,
                "frames in some libraries have no names, because there are too many libraries");
        return NULL;
    }
    module->head = *head;
    module->head.id = count + 1;
    memcpy(module->path, path, path_size);
    modules[count] = module;
    module_count = count + 1;
    return module;
}

static bool still_loaded(const struct module *module, const struct dl_find_object *found)
{
    const struct sw_loaded *loaded = &module->loaded;
    return loaded->link_map == (uintptr_t)found->dlfo_link_map &&
           loaded->start == (uintptr_t)found->dlfo_map_start &&
           loaded->unwind_index == (uintptr_t)found->dlfo_eh_frame;
}

static struct module *learn(const struct dl_find_object *found, uint32_t unloads)
{
    static char path[PATH_MAX];
    struct sw_module_head head = {.start = (uintptr_t)found->dlfo_map_start,
                                  .end = (uintptr_t)found->dlfo_map_end};
    if (!sw_module_describe((uintptr_t)found->dlfo_link_map, &head, path))
        return NULL;
    struct module *module = module_of_file(&head, path);
    if (!module)
        return NULL;
    module->loaded = (struct sw_loaded){
        .id = module->head.id,
        .first_seen = still_loaded(module, found) ? module->loaded.first_seen : unloads,
        .permanent = is_permanent((uintptr_t)found->dlfo_link_map),
        .is_agent = (uintptr_t)modules - head.start < head.end - head.start,
        .start = head.start,
        .end = head.end,
        .bias = head.bias,
        .unwind_index = (uintptr_t)found->dlfo_eh_frame,
        .link_map = (uintptr_t)found->dlfo_link_map,
    };
    module->checked = unloads;
    return module;
}

const struct sw_loaded *sw_own_module_at(uintptr_t address)
{
    uint32_t unloads = atomic_load(&sw_unloads);
    struct dl_find_object found;
    if (sw_find_object((void *)address, &found, sw_read_memory) != 0)
        return NULL;
    for (uint32_t i = 0; i < module_count; i++)
        if (still_loaded(modules[i], &found) &&
            (modules[i]->loaded.permanent || modules[i]->checked == unloads))
            return &modules[i]->loaded;
    struct module *module = learn(&found, unloads);
    return module ? &module->loaded : NULL;
}

const struct sw_loaded *sw_module_with_fingerprint(uint64_t fingerprint)
{
    for (size_t i = 0; i < MAX_PERMANENT && permanent[i]; i++) {
        const struct sw_loaded *loaded = sw_module_at((uintptr_t)((struct link_map *)permanent[i])->l_ld);
        if (loaded && sw_module_fingerprint(&modules[loaded->id - 1]->head) == fingerprint)
            return loaded;
    }
    return NULL;
}

const struct sw_module_head *sw_module_head(uint32_t id, const char **path)
{
    if (id == SW_MODULE_NONE || id > module_count)
        return NULL;
    *path = modules[id - 1]->path;
    return &modules[id - 1]->head;
}

uintptr_t sw_own_frame_address(uint64_t frame)
{
    uint32_t id = SW_FRAME_MODULE(frame);
    return SW_FRAME_ADDRESS(frame) +
           (id != SW_MODULE_NONE && id <= module_count ? modules[id - 1]->loaded.bias : 0);
}
