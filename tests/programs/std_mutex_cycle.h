// Two threads take two std::mutex in opposite orders. Built twice: the standard library's frames are real
// without optimisation and inlined with it, and a report must pass over them either way.
#pragma once
#include <atomic>
#include <mutex>
#include <thread>

#include "tests/programs/subject.h"

namespace bank
{

inline std::mutex accounts_lock, ledger_lock;
inline std::atomic<int> holders;

inline void wait_until_both_hold()
{
    for (holders++; holders < 2;)
        sleep_ms(1);
}

inline FRAME void charge()
{
    std::lock_guard<std::mutex> accounts(accounts_lock); /* charge takes */
    wait_until_both_hold();
    std::lock_guard<std::mutex> ledger(ledger_lock); /* charge waits */
}

inline FRAME void reconcile()
{
    std::unique_lock<std::mutex> ledger(ledger_lock); /* reconcile takes */
    wait_until_both_hold();
    std::unique_lock<std::mutex> accounts(accounts_lock); /* reconcile waits */
}

inline void deadlock()
{
    limit_lifetime();
    std::thread billing(charge), audit(reconcile);
    billing.join();
    audit.join();
}

} // namespace bank
