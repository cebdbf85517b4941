// flags: -fsized-deallocation

// Calls every form of new and delete, and jemalloc's own functions if it is there, as many times as the
// argument says. Of each form of new it keeps one block of 1 MiB. Prints the allocations in a round.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <new>

extern "C" {
void *mallocx(size_t size, int flags) __attribute__((weak));
void *rallocx(void *block, size_t size, int flags) __attribute__((weak));
void dallocx(void *block, int flags) __attribute__((weak));
void sdallocx(void *block, size_t size, int flags) __attribute__((weak));
}

static const std::align_val_t wide{64};
static const size_t mib = 1 << 20;
static void *volatile kept;
static int calls;

static void *counted(void *block)
{
    calls++;
    kept = block;
    return kept;
}

extern "C" __attribute__((noinline)) void frees_all(size_t size)
{
    operator delete(counted(operator new(size)));
    operator delete[](counted(operator new[](size)));
    operator delete(counted(operator new(size)), size);
    operator delete[](counted(operator new[](size)), size);
    operator delete(counted(operator new(size, std::nothrow)), std::nothrow);
    operator delete[](counted(operator new[](size, std::nothrow)), std::nothrow);
    operator delete(counted(operator new(size, wide)), wide);
    operator delete[](counted(operator new[](size, wide)), wide);
    operator delete(counted(operator new(size, wide)), size, wide);
    operator delete[](counted(operator new[](size, wide)), size, wide);
    operator delete(counted(operator new(size, wide, std::nothrow)), wide, std::nothrow);
    operator delete[](counted(operator new[](size, wide, std::nothrow)), wide, std::nothrow);
    if (mallocx) {
        dallocx(counted(mallocx(size, 0)), 0);
        sdallocx(counted(rallocx(counted(mallocx(size, 0)), 2 * size, 0)), 2 * size, 0);
    }
    kept = nullptr;
}

extern "C" __attribute__((noinline)) void keeps_one_of_each()
{
    kept = operator new(mib);
    kept = operator new[](mib);
    kept = operator new(mib, std::nothrow);
    kept = operator new[](mib, std::nothrow);
    kept = operator new(mib, wide);
    kept = operator new[](mib, wide);
    kept = operator new(mib, wide, std::nothrow);
    kept = operator new[](mib, wide, std::nothrow);
    if (auto *found = reinterpret_cast<decltype(mallocx) *>(dlsym(RTLD_DEFAULT, "mallocx")))
        kept = found(mib, 0);
}

static bool handler_runs_and_new_throws()
{
    static bool ran;
    std::set_new_handler([] {
        ran = true;
        std::set_new_handler(nullptr);
    });
    try {
        volatile size_t too_much = size_t{1} << 60;
        kept = operator new(too_much);
    } catch (const std::bad_alloc &) {
        return ran;
    }
    return false;
}

int main(int, char **argv)
{
    frees_all(mib);
    std::printf("%d\n", calls);
    for (long round = std::strtol(argv[1], nullptr, 10); round > 0; round--)
        frees_all(128);
    keeps_one_of_each();
    return argv[2] && !handler_runs_and_new_throws();
}
