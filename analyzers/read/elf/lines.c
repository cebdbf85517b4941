#include "analyzers/read/elf/lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/map.h"
#include "analyzers/read/elf/demangle.h"
#include "analyzers/read/elf/ranges.h"

#define MAX_NESTING 128
#define MAX_REFERENCES 16

struct unit {
    Dwarf_Die die;
    bool is_indexed;
    sw_ranges functions; /* values are offsets of DIEs */
};

/* libdw's own search needs .debug_aranges, which clang leaves out, and walks a whole unit for each address.
 * So units are indexed here when the file is opened, and a unit's functions when it is first hit. */
struct sw_lines {
    struct sw_elf_file file, shared_file;
    Dwarf *dwarf, *shared_dwarf;
    SW_ARRAY(struct unit) units;
    sw_ranges unit_ranges; /* values are indexes of units */
};

static void add_ranges(sw_ranges *ranges, Dwarf_Die *die, uint64_t value)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1) /* linkers move the code that they discard to 0 or 1 */
            sw_ranges_add(ranges, start, end, value);
}

static void index_units(struct sw_lines *lines)
{
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(lines->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        add_ranges(&lines->unit_ranges, &die, lines->units.count);
        SW_PUSH(&lines->units)->die = die;
    }
    sw_ranges_sort(&lines->unit_ranges);
}

__attribute__((noreturn)) static void on_no_memory(void)
{
    sw_out_of_memory();
}

/* libdw reads and inflates every section that it knows. Those about variables and macros are a large part,
 * and never needed here, so they are given no name in our copy of the section headers. */
static Dwarf *begin_dwarf(struct sw_elf_file *file)
{
    static const char *const unneeded[] = {".debug_loc",   ".debug_loclists", ".debug_macro",
                                           ".debug_frame", ".debug_aranges",  ".debug_pubnames"};
    for (size_t i = 0; i < SW_COUNT_OF(unneeded); i++) {
        GElf_Shdr header;
        Elf_Scn *section = sw_elf_section(file->elf, unneeded[i], &header);
        header.sh_name = 0;
        if (section)
            gelf_update_shdr(section, &header);
    }
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf) /* left to itself, libdw prints and exits */
        dwarf_new_oom_handler(dwarf, on_no_memory);
    sw_elf_detach(file);
    return dwarf;
}

/* Left to itself, libdw would open whatever path the file names, and not check what it found there. */
static bool attach_shared_dwarf(struct sw_lines *lines, const sw_debug_dirs *dirs)
{
    const char *name;
    const void *build_id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &name, &build_id);
    if (size <= 0)
        return size == 0;
    if (!sw_elf_open_shared_debug(dirs, &lines->file, name, build_id, (size_t)size, &lines->shared_file))
        return false;
    lines->shared_dwarf = begin_dwarf(&lines->shared_file);
    if (!lines->shared_dwarf || dwelf_dwarf_gnu_debugaltlink(lines->shared_dwarf, &name, &build_id) != 0)
        return false;
    dwarf_setalt(lines->dwarf, lines->shared_dwarf);
    return true;
}

struct sw_lines *sw_lines_open(const sw_debug_dirs *dirs, const struct sw_module *module)
{
    struct sw_lines *lines = sw_alloc(1, sizeof *lines);
    sw_elf_open_module(dirs, module, &lines->file);
    if (!sw_elf_has_dwarf(&lines->file)) {
        struct sw_elf_file main = lines->file;
        sw_elf_open_debug(dirs, module, &main, &lines->file);
        sw_elf_close(&main);
    }
    if (sw_elf_has_dwarf(&lines->file))
        lines->dwarf = begin_dwarf(&lines->file);
    if (!lines->dwarf || !attach_shared_dwarf(lines, dirs)) {
        sw_lines_close(lines);
        return NULL;
    }
    index_units(lines);
    return lines;
}

void sw_lines_close(struct sw_lines *lines)
{
    if (!lines)
        return;
    SW_EACH(unit, &lines->units)
        free(unit->functions.items);
    free(lines->units.items);
    free(lines->unit_ranges.items);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared_dwarf);
    sw_elf_close(&lines->file);
    sw_elf_close(&lines->shared_file);
    free(lines);
}

static bool is_named_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

static void index_functions(struct unit *unit)
{
    Dwarf_Die path[MAX_NESTING];
    Dwarf_Off latest = 0;
    size_t depth = dwarf_child(&unit->die, &path[0]) == 0;
    /* Offsets rise in a sound tree; crafted sibling links could otherwise make the walk exponential. */
    while (depth > 0 && dwarf_dieoffset(&path[depth - 1]) > latest) {
        Dwarf_Die *die = &path[depth - 1];
        int tag = dwarf_tag(die);
        latest = dwarf_dieoffset(die);
        if (tag == DW_TAG_subprogram)
            add_ranges(&unit->functions, die, latest);
        bool may_hold_functions = is_named_scope(tag) || tag == DW_TAG_lexical_block;
        if (may_hold_functions && depth < MAX_NESTING && dwarf_child(die, &path[depth]) == 0)
            depth++;
        else
            while (depth > 0 && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
                depth--;
    }
    sw_ranges_sort(&unit->functions);
    unit->is_indexed = true;
}

/* Moves `scope` to its block or inlined call that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_code = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                       tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (is_code && dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}

/* Outermost first. Returns more than SW_MAX_INLINED if they do not fit. */
static size_t find_inlined_calls(struct sw_lines *lines, struct unit *unit, uint64_t address,
                                 Dwarf_Die calls[SW_MAX_INLINED + 1])
{
    if (!unit->is_indexed)
        index_functions(unit);
    const struct sw_range *function = sw_ranges_find(&unit->functions, address, NULL);
    Dwarf_Die scope;
    size_t count = 0;
    if (!function || !dwarf_offdie(lines->dwarf, function->value, &scope))
        return 0;
    while (count <= SW_MAX_INLINED && enter_scope(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    return count;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Attribute link;
        Dwarf_Die target;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
             !dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &target))
            break;
        die = target;
    }
    return die;
}

/* Moves `scope` to its child that is, or holds, the DIE at an offset. */
static bool enter_toward(Dwarf_Die *scope, Dwarf_Off offset)
{
    Dwarf_Die child;
    bool found = false;
    for (int end = dwarf_child(scope, &child); !end && dwarf_dieoffset(&child) <= offset;
         end = dwarf_siblingof(&child, &child)) {
        *scope = child;
        found = true;
    }
    return found;
}

static const char *scope_name(Dwarf_Die *scope, const char *function)
{
    const char *name = dwarf_diename(scope);
    if (name)
        return name;
    if (dwarf_tag(scope) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return strcmp(function, "operator()") == 0 ? "{lambda}" : "{unnamed type}";
}

/* For a function with no linkage name: all of C's, and with gcc those of C++ that are local to a file. */
static char *qualified_name(Dwarf_Die *call)
{
    Dwarf_Die declaration = declaration_of(*call);
    Dwarf_Off offset = dwarf_dieoffset(&declaration);
    const char *own_name = dwarf_diename(call);
    Dwarf_Die scope;
    if (!own_name || !dwarf_diecu(&declaration, &scope, NULL, NULL))
        return NULL;
    char *prefix = sw_copy_text("");
    for (int depth = 0;
         depth < MAX_NESTING && enter_toward(&scope, offset) && dwarf_dieoffset(&scope) != offset; depth++) {
        if (!is_named_scope(dwarf_tag(&scope)))
            continue;
        char *longer = sw_format("%s%.*s::", prefix, SW_NAME_MAX, scope_name(&scope, own_name));
        free(prefix);
        prefix = longer;
    }
    char *name = sw_format("%s%.*s", prefix, SW_NAME_MAX, own_name);
    free(prefix);
    return name;
}

static char *inlined_name(Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    const char *symbol = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    if (!symbol)
        symbol = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_MIPS_linkage_name, &attribute));
    /* In C a linkage name is an assembler alias, such as __GI_strlen. */
    bool is_mangled = symbol && symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
    return is_mangled ? sw_plain_name(symbol) : qualified_name(call);
}

static struct sw_source_place place_at(const char *path, uint64_t line)
{
    bool is_known = path && line > 0 && line <= INT32_MAX;
    return is_known ? (struct sw_source_place){.path = path, .line = (unsigned)line}
                    : (struct sw_source_place){0};
}

static struct sw_source_place place_of_code(struct unit *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    if (!row || dwarf_lineno(row, &line) != 0)
        return place_at(NULL, 0);
    return place_at(dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
}

static struct sw_source_place place_of_call(struct unit *unit, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
        return place_at(NULL, 0);
    return place_at(dwarf_filesrc(files, file, NULL, NULL), line);
}

size_t sw_lines_find(struct sw_lines *lines, uint64_t address,
                     struct sw_source_place places[SW_MAX_INLINED + 1])
{
    const struct sw_range *range = lines ? sw_ranges_find(&lines->unit_ranges, address, NULL) : NULL;
    places[0] = place_at(NULL, 0);
    if (!range)
        return 1;
    struct unit *unit = &lines->units.items[range->value];
    Dwarf_Die calls[SW_MAX_INLINED + 1];
    size_t depth = find_inlined_calls(lines, unit, address, calls);
    /* The line of code that is inlined too deep to list belongs to none of the functions listed. */
    places[0] = depth > SW_MAX_INLINED ? place_of_call(unit, &calls[--depth]) : place_of_code(unit, address);
    size_t count = 0;
    while (depth-- > 0) {
        places[count].inlined_function = inlined_name(&calls[depth]);
        if (places[count].inlined_function)
            count++;
        places[count] = place_of_call(unit, &calls[depth]);
    }
    Dwarf_Attribute attribute;
    const char *build_folder = dwarf_formstring(dwarf_attr_integrate(&unit->die, DW_AT_comp_dir, &attribute));
    for (size_t i = 0; i <= count; i++)
        places[i].build_folder = build_folder;
    return count + 1;
}
