#include "analyzers/read/elf/code.h"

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
    code->text = data->d_buf;
    code->start = header.sh_addr;
    code->size = data->d_size;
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
