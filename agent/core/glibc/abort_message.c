#include "agent/core/glibc/abort_message.h"

#include "agent/core/base/exports.h"
#include "agent/core/base/sandbox.h"
#include "agent/core/glibc/assumptions.h"

/* __abort_msg points to a mapping that begins with its own size, as an unsigned int, and then has the text.
 */
uintptr_t sw_abort_message(const struct link_map *libc)
{
    if (!libc || !sw_assumption_needed(SW_GLIBC_ABORT_MESSAGE))
        return 0;
    const Elf64_Sym *symbol = sw_exported_symbol(libc, "__abort_msg", SW_DEFAULT_VERSION);
    uintptr_t message = 0;
    if (symbol)
        sw_copy_checked(&message, libc->l_addr + symbol->st_value, sizeof message);
    return message ? message + sizeof(unsigned) : 0;
}
