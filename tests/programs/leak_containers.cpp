/* Leaks through the C++ library. The argument names the function that is the right answer. It has several
 * callers, though after the start only one of them calls it. */
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/programs/subject.h"

constexpr size_t block = 16384;
struct Page {
    char bytes[block];
};

static std::map<int, Page> pages;
static std::vector<std::shared_ptr<Page>> shared;
static std::vector<std::string> lines;
static std::vector<void *> buffers;

static FRAME void in_a_map()
{
    pages[static_cast<int>(pages.size())].bytes[0] = 1;
}

static FRAME void shared_pointers()
{
    shared.push_back(std::make_shared<Page>());
}

static FRAME void strings()
{
    lines.emplace_back(block, 'x');
}

static FRAME char *obtain(size_t size)
{
    return new char[size]();
}

static FRAME void through_a_wrapper()
{
    buffers.push_back(obtain(block));
}

#define CALLER(name)                         \
    static FRAME void name(void (*callee)()) \
    {                                        \
        for (int i = 0; i < 16; i++)         \
            callee();                        \
    }
CALLER(load)
CALLER(restore)
CALLER(migrate)
CALLER(serve)

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> shapes = {{"in_a_map", in_a_map},
                                                      {"shared_pointers", shared_pointers},
                                                      {"strings", strings},
                                                      {"through_a_wrapper", through_a_wrapper}};
    auto shape = shapes.find(argv[argc - 1]);
    if (shape == shapes.end())
        return 2;
    limit_lifetime();
    delete[] obtain(block);
    for (auto caller : {load, restore, migrate})
        caller(shape->second);
    for (int tick = 0; tick < 3000; tick++, sleep_ms(10))
        serve(shape->second);
    return 0;
}
