// Aborts in the way that its argument names.
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>

struct Refused : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

int main(int, char **arguments) // NOLINT(bugprone-exception-escape)
{
    std::string how = arguments[1];
    char small[4];
    if (how == "throw")
        throw Refused(arguments[2]);
    if (how == "rethrow")
        std::rethrow_exception(std::make_exception_ptr(std::runtime_error("kept")));
    if (how == "number")
        throw 7;
    if (how == "overflow")
        return *strcpy(small, arguments[1]); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    assert(how != "assert");
    try {
        throw Refused("handled");
    } catch (const Refused &) {
        if (how == "in-handler")
            abort();
    }
    abort();
}
