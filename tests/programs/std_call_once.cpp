// The first attempt throws, and then another thread's needs a mutex, or only takes its time.
// usage: std_call_once cycle | slow
#include <atomic>
#include <mutex>
#include <stdexcept>

#include "tests/programs/subject.h"

static std::once_flag settings_once;
static std::mutex settings_lock;
static std::atomic<bool> loading;

static FRAME void *load_settings(void *unused)
{
    std::call_once(settings_once, [] {
        loading = true;
        std::lock_guard<std::mutex> guard(settings_lock);
        sleep_ms(1500);
    });
    return unused;
}

static FRAME bool try_settings()
{
    try {
        std::call_once(settings_once, [] { throw std::runtime_error("no settings"); });
        return true;
    } catch (const std::runtime_error &) {
        return false;
    }
}

int main(int argc, char **argv)
{
    limit_lifetime();
    if (try_settings())
        return 1;
    if (mode_is(argc, argv, "cycle"))
        settings_lock.lock();
    pthread_t loader = start_thread("loader", load_settings, nullptr);
    while (!loading)
        sleep_ms(1);
    bool loaded = try_settings();
    pthread_join(loader, nullptr);
    return loaded ? 0 : 1;
}
