/* Takes its own backtraces, and uses libunwind and mimalloc where they are installed, as the agent does. */
#include <dlfcn.h>
#include <execinfo.h>

#include "tests/harmless/sandbox.h"

static void *find(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW);
    return handle ? dlsym(handle, name) : NULL;
}

static void trace_with(int (*trace)(void **, int))
{
    void *frames[32];
    for (int i = 0; trace && i < 20; i++) {
        check(trace(frames, 32) >= 3, "a backtrace is cut short");
        churn(1);
    }
}

static void work(void)
{
    trace_with(backtrace);
    trace_with(find("libunwind.so.8", "unw_backtrace"));
    void *(*allocate)(size_t) = find("libmimalloc.so.2", "mi_malloc");
    void (*release)(void *) = find("libmimalloc.so.2", "mi_free");
    for (size_t size = 1; allocate && release && size <= 64 << 20; size *= 2) {
        void *block = allocate(size);
        check(block != NULL, "mi_malloc failed");
        release(block);
    }
}

static void *work_in_thread(void *unused)
{
    work();
    pthread_exit(unused);
}

int main(void)
{
    pthread_t worker = start(work_in_thread, NULL);
    work();
    pthread_join(worker, NULL);
    in_child(work, "the child failed");
    puts("ok");
}
