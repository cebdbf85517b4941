#include "injector/serve/http_library.h"

#include <dlfcn.h>

#define LIBRARY "libmicrohttpd.so.12"

struct sw_http_library sw_mhd;

bool sw_http_library_load(struct sw_error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
#define FIND(name) &&(sw_mhd.name = dlsym(library, "MHD_" #name))
    if (library SW_HTTP_FUNCTIONS(FIND))
        return true;
    return sw_fail(error, "serve needs " LIBRARY " (Debian's libmicrohttpd12): %s", dlerror());
}
