// Asks operator new for the impossible and expects the new_handler, bad_alloc and nothrow rules.
// An agent that wraps new could skip the handler, return null, or not let the exception through.
// flags: -fsized-deallocation
#include <cstdint>
#include <new>

#include "tests/harmless/harmless.h"

static int calls;
static volatile size_t impossible = SIZE_MAX / 4;
static void *volatile result;

static void give_up_on_third_call()
{
    if (++calls == 3)
        std::set_new_handler(nullptr);
}

template <class Allocate> static bool throws_after_handler(Allocate allocate)
{
    calls = 0;
    std::set_new_handler(give_up_on_third_call);
    try {
        result = allocate();
    } catch (const std::bad_alloc &) {
        return calls == 3;
    }
    return false;
}

int main()
{
    const std::align_val_t page{4096};
    for (int i = 0; i < 3; i++) {
        check(throws_after_handler([] { return operator new(impossible); }), "new misbehaved");
        check(throws_after_handler([] { return operator new[](impossible); }), "new[] misbehaved");
        check(throws_after_handler([&] { return operator new(impossible, page); }), "aligned new misbehaved");
        result = operator new(impossible, std::nothrow);
        check(result == nullptr, "nothrow new did not return null");
        result = operator new(100, page);
        check(reinterpret_cast<uintptr_t>(result) % 4096 == 0, "aligned new is not aligned");
        operator delete(result, 100, page);
    }
    puts("ok");
}
