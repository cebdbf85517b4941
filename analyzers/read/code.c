#include "analyzers/read/code.h"

#include <string.h>

static void read_text(struct sw_code *code, const struct sw_module *module)
{
    GElf_Shdr header;
    sw_elf_open_module(&(sw_debug_dirs){0}, module, &code->file);
    Elf_Scn *section = sw_elf_section(code->file.elf, ".text", &header);
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    if (!data)
        return;
    code->module = module->head.id;
    code->text = (struct sw_instructions){data->d_buf, header.sh_addr, data->d_size};
}

struct sw_code sw_code_open(struct sw_symbols *symbols, const struct sw_recording *recording,
                            const struct sw_location *in)
{
    struct sw_code code = {.symbols = symbols, .recording = recording, .file.fd = -1};
    SW_EACH(module, &recording->modules)
        if (strcmp(module->path, in->module_path) == 0) {
            read_text(&code, module);
            break;
        }
    return code;
}

void sw_code_close(struct sw_code *code)
{
    sw_elf_close(&code->file);
}

static struct sw_locations locate(const struct sw_code *code, uint64_t address, enum sw_detail detail)
{
    return sw_symbols_frame(code->symbols, code->recording, SW_FRAME(code->module, address), detail);
}

struct caller {
    const struct sw_code *code;
    const struct sw_location *at;
};

static const char *function_at(const void *context, uint64_t address)
{
    return locate(((const struct caller *)context)->code, address, SW_DETAIL_NAMES).items->function;
}

static bool is_in_caller(const void *context, uint64_t address)
{
    const struct caller *caller = context;
    struct sw_locations found =
        locate(caller->code, address, caller->at->inlined ? SW_DETAIL_LINES : SW_DETAIL_NAMES);
    for (size_t i = 0; i < found.count; i++)
        if (found.items[i].function == caller->at->function)
            return true;
    return false;
}

struct sw_pointer_use sw_code_follow_result(const struct sw_code *code, const struct sw_location *at)
{
    struct caller caller = {code, at};
    struct sw_call_instruction call = {at->address, at->function_start, at->inlined,
                                       function_at, is_in_caller,       &caller};
    return sw_instructions_follow_result(&code->text, &call);
}

bool sw_code_has_several_callers(const struct sw_code *code, const struct sw_location *at)
{
    const char *first = NULL;
    for (uint64_t address = code->text.start;
         !at->inlined && sw_instructions_find_call(&code->text, at->function_start, &address); address++) {
        const char *caller = locate(code, address, SW_DETAIL_NAMES).items->function;
        if (caller == at->function)
            continue;
        if (first && caller != first)
            return true;
        first = caller;
    }
    return false;
}

bool sw_code_may_reach(const struct sw_code *code, uint64_t from, uint64_t to)
{
    return sw_instructions_may_reach(&code->text, from, to);
}
