/* Function bounds from .eh_frame, which stripping leaves in place. libdw gives the range of one row of an
 * entry but not of the entry, so they are read here, through the search table that the unwinder uses. */
#include <dwarf.h>
#include <string.h>

#include "analyzers/read/elf/names.h"

struct search_table {
    uint8_t version, frame_encoding, count_encoding, row_encoding;
    int32_t frame;
    uint32_t count;
};

/* Both count from the start of the table. */
struct search_row {
    int32_t function, entry;
};

/* An entry (FDE) begins with its length and its CIE, then the function's start and size. */
#define START_IN_ENTRY 8

struct loaded_bytes {
    const uint8_t *bytes;
    uint64_t address, size;
};

static bool copy_out(const struct loaded_bytes *from, uint64_t address, void *to, size_t size)
{
    uint64_t offset = address - from->address;
    if (offset >= from->size || size > from->size - offset)
        return false;
    memcpy(to, from->bytes + offset, size);
    return true;
}

/* The first segment of a type; for PT_LOAD, the one that holds the address. */
static bool find_segment(Elf *elf, uint32_t type, uint64_t address, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == type && (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz))
            return true;
    return false;
}

/* Up to `size` bytes, as far as the segment goes. */
static struct loaded_bytes load(Elf *elf, uint64_t address, uint64_t size)
{
    GElf_Phdr segment;
    if (!find_segment(elf, PT_LOAD, address, &segment))
        return (struct loaded_bytes){0};
    uint64_t offset = address - segment.p_vaddr;
    if (size > segment.p_filesz - offset)
        size = segment.p_filesz - offset;
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)(segment.p_offset + offset), size, ELF_T_BYTE);
    return data ? (struct loaded_bytes){data->d_buf, address, size} : (struct loaded_bytes){0};
}

static uint64_t moved(uint64_t address, int64_t by)
{
    return address + (uint64_t)by;
}

static bool leads_to(uint64_t field, int64_t value, uint64_t address)
{
    return moved(field, value) == address || (uint64_t)value == address;
}

/* The encoding that gives the start already known from the table is the entry's. Returns 0 if none does. */
static uint64_t function_size(const struct loaded_bytes *frames, uint64_t entry, uint64_t start)
{
    uint64_t field = entry + START_IN_ENTRY;
    int32_t narrow[2];
    int64_t wide[2];
    /* Read as narrow, a wide entry has the size 0 or -1: the upper half of its start. */
    if (copy_out(frames, field, narrow, sizeof narrow) && narrow[1] > 0 && leads_to(field, narrow[0], start))
        return (uint64_t)narrow[1];
    if (copy_out(frames, field, wide, sizeof wide) && wide[1] > 0 && leads_to(field, wide[0], start))
        return (uint64_t)wide[1];
    return 0;
}

static bool read_row(const struct loaded_bytes *table, uint32_t index, struct search_row *row)
{
    return copy_out(table, table->address + sizeof(struct search_table) + index * sizeof *row, row,
                    sizeof *row);
}

static struct loaded_bytes load_entries(Elf *elf, const struct loaded_bytes *table, uint32_t count)
{
    int64_t first = INT32_MAX;
    int64_t last = INT32_MIN;
    struct search_row row;
    for (uint32_t i = 0; i < count && read_row(table, i, &row); i++) {
        first = row.entry < first ? row.entry : first;
        last = row.entry > last ? row.entry : last;
    }
    if (first > last)
        return (struct loaded_bytes){0};
    return load(elf, moved(table->address, first),
                (uint64_t)(last - first) + START_IN_ENTRY + 2 * sizeof(int64_t));
}

void sw_names_add_unwind_entries(struct sw_names *names, Elf *elf)
{
    GElf_Phdr segment;
    if (!find_segment(elf, PT_GNU_EH_FRAME, 0, &segment))
        return;
    struct loaded_bytes table = load(elf, segment.p_vaddr, segment.p_filesz);
    struct search_table head;
    if (!copy_out(&table, table.address, &head, sizeof head) || head.version != 1 ||
        head.frame_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) || head.count_encoding != DW_EH_PE_udata4 ||
        head.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return;
    struct loaded_bytes frames = load_entries(elf, &table, head.count);
    struct search_row row;
    for (uint32_t i = 0; i < head.count && read_row(&table, i, &row); i++) {
        uint64_t start = moved(table.address, row.function);
        uint64_t size = function_size(&frames, moved(table.address, row.entry), start);
        sw_ranges_add(&names->unwind_entries, start, start + size, 0);
    }
    sw_ranges_sort(&names->unwind_entries);
}
