/* Built by test_header.py in every way, as C89 and as C++. Its argument is a library to open, use and close.
 */
#include <dlfcn.h>
#include <selfwatch.h>

void count_elsewhere(void);

__attribute__((constructor)) static void before_main(void)
{
    errno = EDOM;
    selfwatch_counter_add("constructed", 1);
    if (errno != EDOM)
        __builtin_trap();
}

#ifndef STATIC
static int use_plugin(const char *path, int flags)
{
    void *plugin = dlopen(path, RTLD_LAZY | flags);
    return !plugin || dlclose(plugin) || dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}
#endif

int main(int count, char **words)
{
    int evaluated = 0;
    selfwatch_span span = selfwatch_span_begin("span");
    selfwatch_gauge_set("gauge", ++evaluated);
    selfwatch_gauge_add("gauge", 0.5);
    selfwatch_span_record("span", 1);
    selfwatch_span_end(span);
#ifdef __cplusplus
    try {
        selfwatch_scope timing("scope");
        throw 1;
    } catch (int) {
    }
#endif
#ifndef STATIC
    if (count > 1 && (use_plugin(words[1], 0) || use_plugin(words[1], RTLD_DEEPBIND)))
        return 2;
    dlopen("/no/such/library", RTLD_LAZY);
    count_elsewhere();
    if (!dlerror())
        return 3;
#else
    (void)count, (void)words;
    count_elsewhere();
#endif
    return evaluated != 1;
}
