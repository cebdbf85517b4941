/* Uses each way to allocate, and prints whether the C library or another allocator served them all. */
#include <malloc.h>
#include <sys/mman.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>

constexpr size_t SIZE = 1 << 16;

static char *early[2];
static void *volatile kept;

/* Runs before any library's constructor, the agent's too. */
static void allocate_early(int count, char **words, char **)
{
    for (char *&block : early)
        block = strdup("early");
    assert(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    if (count > 1 && strcmp(words[1], "large") == 0)
        kept = malloc(SIZE * 64);
}
__attribute__((section(".preinit_array"), used)) static auto *run_early = allocate_early;

static void use_early_blocks()
{
    assert(malloc_usable_size(early[0]) >= sizeof "early");
    early[0] = static_cast<char *>(realloc(early[0], SIZE));
    assert(strcmp(early[0], "early") == 0);
    free(early[0]);
    free(early[1]);
    free(kept);
}

static bool new_throws()
{
    try {
        kept = operator new (size_t{1} << 62);
        return false;
    } catch (const std::bad_alloc &) {
        return true;
    }
}

extern "C" __attribute__((noinline)) void keep_new_blocks()
{
    for (int i = 0; i < 256; i++)
        kept = new char[SIZE]();
}

/* The C library rounds an alignment up to a power of two. */
static void use_odd_alignments()
{
    for (volatile size_t alignment : {0, 3, 24, 48, 3000}) {
        void *volatile block = memalign(alignment, 100);
        assert(block && reinterpret_cast<size_t>(block) % (alignment > 64 ? 4096 : 8) == 0);
        free(block);
    }
}

int main(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "odd") == 0)
        use_odd_alignments();
    use_early_blocks();
    assert(new_throws());
    keep_new_blocks();
    size_t before = mallinfo2().uordblks;
    void *aligned = nullptr;
    assert(posix_memalign(&aligned, 64, SIZE) == 0);
    void *blocks[] = {malloc(SIZE),
                      calloc(1, SIZE),
                      realloc(malloc(1), SIZE),
                      reallocarray(nullptr, 1, SIZE),
                      aligned_alloc(64, SIZE),
                      memalign(64, SIZE),
                      valloc(SIZE),
                      pvalloc(SIZE),
                      aligned};
    puts(mallinfo2().uordblks < before + SIZE ? "another" : "libc");
    for (void *block : blocks) {
        assert(malloc_usable_size(block) >= SIZE);
        free(block);
    }
}
