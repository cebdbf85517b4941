#include <dlfcn.h>
#define GC(name) ((__typeof__(GC_##name) *)dlsym(dlopen("libgc.so.1", RTLD_NOW), "GC_" #name))
#include "collects.h"
