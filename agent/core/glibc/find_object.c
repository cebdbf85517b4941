#include "agent/core/glibc/find_object.h"

#include <string.h>
#include <sys/auxv.h>

#include "agent/core/base/exports.h"
#include "agent/core/base/real.h"
#include "agent/core/base/sandbox.h"

#define MAX_LISTED 512U
#define MAX_WALKED 16384U /* a list that changes during the walk may lead anywhere */

int sw_dl_find_object(void *address, struct dl_find_object *found) __asm__("__wrap__dl_find_object");

SW_REAL_SLOT(_dl_find_object);

struct object {
    struct link_map *map;
    uintptr_t bias, dynamic, start, end, unwind_index;
    const Elf64_Phdr *segments; /* of a listed module */
    unsigned segment_count;
};

/* The modules that were there at the first call. Those up to the loader itself are never unloaded. */
static struct object listed[MAX_LISTED];
static _Atomic unsigned listed_count, lasting_count;

#define READS(reader, value, from) (reader(&(value), (uintptr_t)(from), sizeof(value)) == sizeof(value))

static void add_segment(struct object *object, const Elf64_Phdr *segment)
{
    uintptr_t start = object->bias + segment->p_vaddr;
    if (segment->p_type == PT_DYNAMIC)
        object->dynamic = start;
    if (segment->p_type == PT_GNU_EH_FRAME)
        object->unwind_index = start;
    if (segment->p_type == PT_LOAD && !object->end)
        object->start = start & -SW_PAGE_SIZE;
    if (segment->p_type == PT_LOAD)
        object->end = start + segment->p_memsz;
}

/* Runs under the loader's lock, for the modules in the order of their list. */
static int list_object(struct dl_phdr_info *module, size_t size, void *cursor)
{
    (void)size;
    struct link_map **next = cursor;
    struct object object = {.map = *next,
                            .bias = module->dlpi_addr,
                            .segments = module->dlpi_phdr,
                            .segment_count = module->dlpi_phnum};
    for (unsigned i = 0; i < module->dlpi_phnum; i++)
        add_segment(&object, &module->dlpi_phdr[i]);
    if (!object.map || (uintptr_t)object.map->l_ld != object.dynamic || listed_count == MAX_LISTED)
        return 1;
    *next = object.map->l_next;
    listed[listed_count] = object;
    listed_count++;
    if (listed_count == 1 || object.bias == getauxval(AT_BASE))
        lasting_count = listed_count;
    return 0;
}

static void list_objects(void)
{
    struct link_map *first = sw_own_link_map();
    while (first && first->l_prev)
        first = first->l_prev;
    dl_iterate_phdr(list_object, &first);
}

static bool holds(const struct object *object, uintptr_t address)
{
    return address >= object->start && address < object->end;
}

/* The kernel leaves gaps between the segments of the program and the loader, and libraries land in them. */
static bool is_in_segment(const struct object *object, uintptr_t address)
{
    for (unsigned i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && address - object->bias - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static bool still_loaded(const struct object *object, sw_memory_reader *reader)
{
    struct link_map map;
    return READS(reader, map, object->map) && map.l_addr == object->bias &&
           (uintptr_t)map.l_ld == object->dynamic;
}

/* A library's ELF header lies at its bias, unless it was linked for a fixed address. */
static bool read_segments(struct object *object, sw_memory_reader *reader)
{
    Elf64_Ehdr file;
    if (!READS(reader, file, object->bias) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    Elf64_Phdr segment;
    for (unsigned i = 0; i < file.e_phnum; i++) {
        if (!READS(reader, segment, object->bias + file.e_phoff + i * sizeof segment))
            return false;
        add_segment(object, &segment);
    }
    return true;
}

static bool find_unlisted(uintptr_t address, struct object *nearest, sw_memory_reader *reader)
{
    *nearest = (struct object){0};
    struct link_map map, *at = lasting_count ? listed[lasting_count - 1].map->l_next : NULL;
    for (unsigned i = 0; at && i < MAX_WALKED && READS(reader, map, at); i++) {
        if (map.l_addr <= address && map.l_addr > nearest->bias)
            *nearest = (struct object){.map = at, .bias = map.l_addr};
        at = map.l_next;
    }
    return nearest->map && read_segments(nearest, reader) && holds(nearest, address) &&
           still_loaded(nearest, reader);
}

static bool find(uintptr_t address, struct object *object, sw_memory_reader *reader)
{
    static atomic_bool begun;
    if (!atomic_exchange(&begun, true))
        list_objects();
    for (unsigned i = 0, count = listed_count; i < count; i++)
        if (holds(&listed[i], address) &&
            (i < lasting_count ? is_in_segment(&listed[i], address) : still_loaded(&listed[i], reader))) {
            *object = listed[i];
            return true;
        }
    return find_unlisted(address, object, reader);
}

int sw_find_object(void *address, struct dl_find_object *found, sw_memory_reader *reader)
{
    __typeof__(sw_dl_find_object) *real = sw_real_function(&sw_real__dl_find_object);
    if (real)
        return real(address, found);
    struct object object;
    if (!find((uintptr_t)address, &object, reader))
        return -1;
    *found = (struct dl_find_object){.dlfo_map_start = (void *)object.start,
                                     .dlfo_map_end = (void *)object.end,
                                     .dlfo_link_map = object.map,
                                     .dlfo_eh_frame = (void *)object.unwind_index};
    return 0;
}

static size_t read_checked(void *to, uintptr_t from, size_t size)
{
    return sw_copy_checked(to, from, size) ? size : 0;
}

int sw_dl_find_object(void *address, struct dl_find_object *found)
{
    return sw_find_object(address, found, read_checked);
}
