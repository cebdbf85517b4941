// A method and two overloads, each called a known number of times.
static volatile long sink;

namespace shop
{
struct Cart {
    __attribute__((noinline, used)) static void total()
    {
        sink = 1;
    }
    __attribute__((noinline, used)) static void add(int item)
    {
        sink = item;
    }
    __attribute__((noinline, used)) static void add(long item)
    {
        sink = item + 1;
    }
};
} // namespace shop

int main()
{
    for (int i = 0; i < 5; i++) {
        shop::Cart::total();
        shop::Cart::add(i);
    }
    shop::Cart::add(static_cast<long>(sink));
}
