// Aborts in a method of a template with long arguments.
#include <cstdlib>
#include <utility>

template <typename Row> struct Table {
    __attribute__((noinline)) static void insert()
    {
        abort();
    }
};

int main()
{
    Table<std::pair<unsigned long, unsigned long>>::insert();
}
