// A cycle through std::shared_mutex and std::recursive_mutex, between threads that lock too often for whole
// stacks to be taken. Built with and without optimisation.
#pragma once
#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "tests/programs/subject.h"

namespace store
{

inline std::shared_mutex index_lock;
inline std::recursive_mutex log_lock;
inline std::atomic<int> holders;

inline void wait_until_both_hold()
{
    for (holders++; holders < 2;)
        sleep_ms(1);
}

inline FRAME void look_up(bool last)
{
    std::shared_lock<std::shared_mutex> index(index_lock);
    if (last) {
        wait_until_both_hold();
        std::lock_guard<std::recursive_mutex> log(log_lock);
    }
}

inline FRAME void compact(bool last)
{
    std::lock_guard<std::recursive_mutex> log(log_lock);
    if (last) {
        wait_until_both_hold();
        std::unique_lock<std::shared_mutex> index(index_lock);
    }
}

inline void repeat(void (*step)(bool))
{
    for (int left = 200000; left >= 0; left--)
        step(left == 0);
}

inline void deadlock()
{
    limit_lifetime();
    std::thread reader(repeat, look_up), writer(repeat, compact);
    reader.join();
    writer.join();
}

} // namespace store
