// The holder of a lock that a guard of the program's own takes and releases.
#include <mutex>
#include <thread>

#include "tests/programs/subject.h"

namespace store
{
std::mutex cache_lock;

struct Guard {
    FRAME Guard()
    {
        cache_lock.lock();
    }
    FRAME ~Guard()
    {
        cache_lock.unlock();
    }
};

FRAME void compact()
{
    Guard guard;
    sleep_ms(10);
}

FRAME void get()
{
    std::lock_guard<std::mutex> guard(cache_lock);
}
} // namespace store

int main()
{
    limit_lifetime();
    std::thread reader([] {
        for (;; sleep_ms(1))
            store::get();
    });
    for (;; sleep_ms(2))
        store::compact();
}
