#include "agent/watch/inspect/host.h"

#include "agent/core/base/text.h"

const struct sw_host *sw_host;
int sw_proc_directory = -1;

long sw_proc_read_task(int tid, const char *name, char *out, size_t size)
{
    char path[64];
    sw_put_text(path, sizeof path, "task/%d/%s", tid, name);
    return sw_read_text(sw_proc_directory, path, out, size);
}

uint64_t sw_module_frame(uintptr_t address)
{
    const struct sw_loaded *module = sw_module_at(address);
    return module ? SW_FRAME(module->id, address - module->bias) : SW_FRAME(SW_MODULE_NONE, address);
}
