// Leaves objects of many sorts behind, from several threads.
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

struct alignas(128) Wide {
    char bytes[256];
};

static void *volatile kept;

static void work()
{
    thread_local std::string name(100, 'x');
    auto *names = new std::map<int, std::string>;
    for (int i = 0; i < 500; i++)
        (*names)[i % 300] = name + std::to_string(i);
    kept = names;
    kept = new Wide;
    kept = new (std::nothrow) int[13];
    try {
        throw std::runtime_error(name);
    } catch (const std::exception &error) {
        kept = new std::string(error.what());
    }
}

int main()
{
    std::vector<std::thread> threads(3);
    for (auto &thread : threads)
        thread = std::thread(work);
    for (auto &thread : threads)
        thread.join();
    work();
    std::cout << "done\n";
}
