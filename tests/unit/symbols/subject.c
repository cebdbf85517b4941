/* Prints "LABEL ADDRESS LINE" for places in itself, as ELF addresses. Also valid C++. */
#include <link.h>
#include <stdio.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

#ifdef __cplusplus
namespace shop
{
#endif

long ledger_lock[5];
struct {
    long before[5], lock[5];
} bank;

static void show(const char *label, const void *address, int line)
{
    printf("%s %lx %d\n", label, (unsigned long)address - _r_debug.r_map->l_addr, line);
}

APART static void show_caller(const char *label, int line)
{
    show(label, (const char *)__builtin_return_address(0) - 1, line);
}

INLINED void innermost(void)
{
    show_caller("inlined", __LINE__);
}

INLINED void middle(void)
{
    show("middle", NULL, __LINE__), innermost();
}

APART static void outermost(int argc)
{
    static long local_lock[5];
    show("outermost", (const void *)outermost, __LINE__), middle();
    show_caller("plain", __LINE__);
    show("local_lock", local_lock, argc);
}

#ifdef __cplusplus
}
using namespace shop;
#endif

int main(int argc, char **argv)
{
    (void)argv;
    outermost(argc);
    show("ledger_lock", ledger_lock, 0);
    show("bank", bank.lock, 0);
    return 0;
}
