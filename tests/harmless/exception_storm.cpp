// Throws and rethrows through several frames in four threads at once. A sampler that unwinds
// meets half-restored frames and the unwinder's locks; a second unwinder may replace libgcc's.
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/harmless/harmless.h"

namespace
{

struct Counted {
    int &destroyed;
    ~Counted()
    {
        destroyed++;
    }
};

[[gnu::noinline]] void descend(int depth, int &destroyed)
{
    Counted guard{destroyed};
    if (depth == 1)
        throw std::runtime_error(std::string(100, 'x'));
    try {
        descend(depth - 1, destroyed);
    } catch (const std::exception &) {
        throw;
    }
}

void worker()
{
    for (long end = cpu_ms() + 150; cpu_ms() < end;) {
        int destroyed = 0;
        size_t length = 0;
        try {
            descend(6, destroyed);
        } catch (const std::runtime_error &e) {
            length = std::string(e.what()).size();
        }
        check(length == 100, "the exception was lost or damaged");
        check(destroyed == 6, "destructors were skipped");
    }
}

} // namespace

int main()
{
    std::vector<std::thread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; i++)
        threads.emplace_back(worker);
    for (auto &t : threads)
        t.join();
    puts("ok");
}
