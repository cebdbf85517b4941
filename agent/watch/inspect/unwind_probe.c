/* libunwind steps once from made-up registers, each with a value that says which register it is, and whatever
 * it loads from them gets such a value too. The values that it ends with then spell out the rule. */
#include "agent/watch/inspect/unwind_probe.h"

#include "agent/arch/call.h"
#include "agent/watch/inspect/host.h"
#include <dlfcn.h>
#include <libunwind.h>
#include <string.h>

/* libunwind's header turns each function's name into one with the processor's in it. */
#define QUOTED(text) #text
#define EXPANDED(name) QUOTED(name)
#define LIBRARY "libunwind-" EXPANDED(UNW_TARGET) ".so.8"
#define MAX_LOADS 64U
#define SYMBOL_MARK 0x5aULL
#define SYMBOL_VALUE(symbol) (SYMBOL_MARK << 56 | (uint64_t)(symbol) << 40 | 1ULL << 39)

/* The one layout of .eh_frame_hdr that linkers write. */
static const uint8_t searchable_index[] = {1, 0x1b, 0x03, 0x3b};

static struct {
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int, void *);
    unw_addr_space_t space; /* NULL if libunwind is not to be used */
} libunwind;

static atomic_int forks;
static atomic_bool probing; /* or about to, if no fork is under way */
static atomic_bool inside;

struct probe {
    const struct sw_loaded *module;
    uintptr_t address, function;
    unsigned load_count;
    uint64_t loaded_from[MAX_LOADS]; /* symbol SW_REG_COUNT + i is the word at loaded_from[i] */
};

struct term {
    unsigned symbol;
    int64_t offset;
};

/* Unwind tables never change while their module is loaded. */
#define PIECE_SIZE 1024U
static struct piece {
    uintptr_t address;
    uint32_t module;
    char bytes[PIECE_SIZE];
} pieces[127];

uintptr_t sw_probe_code_address(void)
{
    return libunwind.space ? (uintptr_t)libunwind.step : 0;
}

static bool read_table(const struct sw_loaded *module, uintptr_t address, void *out, size_t size)
{
    while (size) {
        struct piece *piece = &pieces[address / PIECE_SIZE % SW_COUNT_OF(pieces)];
        size_t offset = address % PIECE_SIZE, part = SW_MIN(size, PIECE_SIZE - offset);
        if (piece->address != address - offset || piece->module != module->id) {
            piece->module = 0;
            if (sw_read_memory(piece->bytes, address - offset, PIECE_SIZE) != PIECE_SIZE)
                return false;
            piece->address = address - offset;
            piece->module = module->id;
        }
        if (part == sizeof(uint64_t))
            memcpy(out, piece->bytes + offset, sizeof(uint64_t));
        else
            memcpy(out, piece->bytes + offset, part);
        out = (char *)out + part;
        address += part;
        size -= part;
    }
    return true;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info, int need_rules,
                          void *context)
{
    struct probe *probe = context;
    const struct sw_loaded *module = probe->module;
    struct {
        uint8_t layout[4];
        uint32_t frames, count;
    } index;
    /* Any error but UNW_ENOINFO, which would make libunwind guess. */
    if (!read_table(module, module->unwind_index, &index, sizeof index) ||
        memcmp(index.layout, searchable_index, sizeof index.layout) != 0)
        return -UNW_EINVAL;
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = module->unwind_index,
                  .table_data = module->unwind_index + sizeof index,
                  .table_len = index.count},
    };
    if (address < table.start_ip || address >= table.end_ip ||
        libunwind.search_table(space, address, &table, info, need_rules, context) < 0)
        return -UNW_EINVAL;
    if (address == probe->address)
        probe->function = info->start_ip;
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *list,
                                  void *context) // NOLINT(readability-non-const-parameter)
{
    (void)space, (void)list, (void)context;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write, void *context)
{
    (void)space;
    struct probe *probe = context;
    if (write)
        return -UNW_EINVAL;
    if (address >> 56 != SYMBOL_MARK)
        return read_table(probe->module, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
    unsigned load = 0;
    while (load < probe->load_count && probe->loaded_from[load] != address)
        load++;
    if (load == MAX_LOADS)
        return -UNW_EINVAL;
    probe->loaded_from[load] = address;
    probe->load_count += load == probe->load_count;
    *value = SYMBOL_VALUE(SW_REG_COUNT + load);
    return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *context)
{
    (void)space;
    if (write || number < 0 || number > UNW_REG_IP)
        return -UNW_EBADREG;
    *value = number == UNW_REG_IP ? ((struct probe *)context)->address : SYMBOL_VALUE(number);
    return 0;
}

void sw_probe_load(void)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr,
        .access_mem = access_mem,
        .access_reg = access_reg,
    };
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    __typeof__(unw_create_addr_space) *create = NULL;
    if (library && (libunwind.init_remote = dlsym(library, EXPANDED(unw_init_remote))) &&
        (libunwind.step = dlsym(library, EXPANDED(unw_step))) &&
        (libunwind.get_reg = dlsym(library, EXPANDED(unw_get_reg))) &&
        (libunwind.search_table = dlsym(library, EXPANDED(UNW_OBJ(dwarf_search_unwind_table)))) &&
        (create = dlsym(library, EXPANDED(unw_create_addr_space))))
        libunwind.space = create(&accessors, 0);
    else
        sw_host->note(SW_NOTE_FEATURE_OFF, "stacks follow frame pointers only, without libunwind: %s",
                      dlerror());
}

static struct term term_of(uint64_t value)
{
    unsigned symbol = value >> 56 == SYMBOL_MARK ? (unsigned)(value >> 40 & 0xffff) : UINT16_MAX;
    return (struct term){symbol, (int64_t)(value - SYMBOL_VALUE(symbol))};
}

static bool is_load(const struct probe *probe, struct term term)
{
    return term.symbol >= SW_REG_COUNT && term.symbol - SW_REG_COUNT < probe->load_count;
}

static struct term source_of(const struct probe *probe, struct term load)
{
    return term_of(probe->loaded_from[load.symbol - SW_REG_COUNT]);
}

static uint8_t where_saved(const struct probe *probe, unw_cursor_t *cursor, int which, struct term cfa,
                           int16_t *offset)
{
    unw_word_t value;
    if (libunwind.get_reg(cursor, which, &value) < 0)
        return SW_BASE_LOST;
    if (which < SW_REG_COUNT && value == SYMBOL_VALUE(which))
        return SW_BASE_UNCHANGED;
    struct term term = term_of(value);
    if (!is_load(probe, term) || term.offset)
        return SW_BASE_LOST;
    struct term place = source_of(probe, term);
    bool by_cfa = place.symbol == cfa.symbol;
    int64_t distance = place.offset - (by_cfa ? cfa.offset : 0);
    *offset = (int16_t)distance;
    if (*offset != distance || (!by_cfa && place.symbol >= SW_REG_COUNT))
        return SW_BASE_LOST;
    return (uint8_t)(by_cfa ? SW_BASE_CFA : place.symbol);
}

static bool read_rule(const struct probe *probe, unw_cursor_t *cursor, struct sw_unwind_rule *rule)
{
    unw_word_t value;
    if (libunwind.get_reg(cursor, UNW_REG_SP, &value) < 0)
        return false;
    struct term cfa = term_of(value), base = cfa;
    if (is_load(probe, cfa)) {
        base = source_of(probe, cfa);
        rule->flags |= SW_UNWIND_LOADS_CFA;
        rule->cfa_addend = (int8_t)cfa.offset;
        if (rule->cfa_addend != cfa.offset)
            return false;
    }
    rule->cfa_base = (uint8_t)base.symbol;
    rule->cfa_offset = (int32_t)base.offset;
    rule->pc_base = where_saved(probe, cursor, UNW_REG_IP, cfa, &rule->pc_offset);
    rule->bp_base = where_saved(probe, cursor, SW_REG_BP, cfa, &rule->bp_offset);
    rule->bx_base = where_saved(probe, cursor, SW_REG_BX, cfa, &rule->bx_offset);
    /* Only a signal frame keeps the caller's stack pointer and address side by side in itself. */
    if (rule->flags & SW_UNWIND_LOADS_CFA && rule->pc_base == SW_REG_SP)
        rule->flags |= SW_UNWIND_SIGNAL;
    return base.symbol < SW_REG_COUNT && rule->cfa_offset == base.offset && rule->pc_base <= SW_BASE_CFA;
}

static void ask(struct probe *probe, struct sw_unwind_rule *rule)
{
    unw_cursor_t cursor;
    if (libunwind.init_remote(&cursor, libunwind.space, probe) < 0)
        return;
    int moved = libunwind.step(&cursor);
    if (moved == 0)
        rule->flags = SW_UNWIND_OUTERMOST;
    else if (moved < 0 || !read_rule(probe, &cursor, rule))
        rule->flags = SW_UNWIND_DEAD_END;
}

uintptr_t sw_probe_rule(const struct sw_loaded *module, uintptr_t address, struct sw_unwind_rule *rule)
{
    struct probe probe = {.module = module, .address = address};
    *rule = (struct sw_unwind_rule){0};
    if (module && module->unwind_index && libunwind.space) {
        /* A fork that hangs must not hang the watcher, which is there to say why. */
        probing = true;
        for (int naps = 0; forks && naps < 200; naps++) {
            probing = false;
            sw_nap(100 * SW_MICROSECOND);
            probing = true;
        }
        inside = true;
        ask(&probe, rule);
        inside = probing = false;
    }
    if (!probe.function)
        *rule = (struct sw_unwind_rule){
            .flags = SW_UNWIND_GUESSED,
            .cfa_base = SW_REG_BP,
            .cfa_offset = 16,
            .pc_base = SW_BASE_CFA,
            .pc_offset = -8,
            .bp_base = SW_BASE_CFA,
            .bp_offset = -16,
            .bx_base = SW_BASE_LOST,
        };
    return probe.function;
}

void sw_probe_before_fork(void)
{
    forks++;
    for (int naps = 0; probing && naps < 1000; naps++)
        sw_nap(20 * SW_MICROSECOND);
}

void sw_probe_after_fork(bool in_child)
{
    if (!in_child) {
        forks--;
        return;
    }
    forks = 0;
    if (atomic_exchange(&inside, false)) {
        libunwind.space = NULL;
        sw_host->note(SW_NOTE_FEATURE_OFF,
                      "new code is unwound by frame pointers only, because libunwind was in use at the fork");
    }
    probing = false;
}

bool sw_follows_call(uintptr_t address, uintptr_t *target)
{
    uint8_t code[SW_MAX_CALL_SIZE];
    *target = 0;
    return sw_read_memory(code, address - sizeof code, sizeof code) == sizeof code &&
           sw_code_ends_in_call(code, address, target);
}
