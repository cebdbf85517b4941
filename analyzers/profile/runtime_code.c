#include "analyzers/profile/runtime_code.h"

#include <string.h>
#include <strings.h>

/* Patterns match the whole name; a final '*' matches any ending. */
// clang-format off
static const char *const modules[] = {
    "libc.so*", "libc-2.*", "libm.so*", "libm-2.*", "libmvec.so*", "libpthread.so*", "libpthread-2.*",
    "libdl.so*", "librt.so*", "ld-linux*", "ld-2.*", "[vdso]", "libgcc_s.so*", "libatomic.so*",
    "libstdc++.so*", "libc++.so*", "libc++abi.so*", "libstd-*", "libgomp.so*",
    "libjemalloc.so*", "libtcmalloc*", "libmimalloc*", "libtbbmalloc*", "libasan.so*", "libselfwatch.so*",
    "libgc.so*",
};

static const char *const functions[] = {
    "_start", "[kernel]", "selfwatch_*",
    /* C++, which is mostly inlined into the program */
    "operator new*", "operator delete*", "std::*", "__gnu_cxx::*", "__cxxabiv1::*", "__cxa_*", "__gthread_*",
    /* Rust, which is linked into it; by module, since C++ programs have a namespace core too */
    "core::array::*", "core::cell::*", "core::char::*", "core::clone::*", "core::cmp::*", "core::convert::*",
    "core::fmt::*", "core::hash::*", "core::hint::*", "core::intrinsics::*", "core::iter::*", "core::mem::*",
    "core::num::*", "core::ops::*", "core::option::*", "core::ptr::*", "core::result::*", "core::slice::*",
    "core::str::*", "core::sync::*", "alloc::alloc::*", "alloc::borrow::*", "alloc::boxed::*",
    "alloc::collections::*", "alloc::fmt::*", "alloc::raw_vec::*", "alloc::rc::*", "alloc::slice::*",
    "alloc::str::*", "alloc::string::*", "alloc::sync::*", "alloc::vec::*",
    "hashbrown::*", "<std::*", "<core::*", "<alloc::*", "<hashbrown::*",
    "<T as core::*", "<T as alloc::*", "<I as core::*", "<F as core::*", "<u8 as alloc::*", "<&*",
    "__rust_*", "__rdl_*", "__rg_*", "__rustc::*",
    /* allocators that programs link statically, and those of common libraries */
    "je_*", "_rjem_*", "tcmalloc::*", "_mi_*", "PyMem_*", "_PyMem_*", "g_slice_alloc*", "g_memdup*",
};

static const char *const source_folders[] = {
    "/include/c++/", "/include/x86_64-linux-gnu/bits/", "/include/x86_64-linux-gnu/c++/", "/usr/include/bits/",
    "/library/core/src/", "/library/alloc/src/", "/library/std/src/",
};

/* A wrapper is named PREFIX[_]VERB[SUFFIX], in any letter case: xmalloc, g_try_realloc, zmalloc_usable. */
static const char *const wrapper_prefixes[] = {
    "", "x", "z", "ztry", "e", "p", "s", "g", "g_try", "my", "safe", "checked", "must", "try", "xx", "mem", "mi",
    "tc", "av", "ngx", "ngx_p", "apr_p", "ruby_x", "sqlite3", "crypto", "pyobject", "perl_safesys",
};
static const char *const wrapper_verbs[] = {
    "malloc", "calloc", "realloc", "reallocarray", "alloc", "zalloc", "aligned_alloc", "memalign", "strdup",
    "strndup", "memdup", "asprintf", "vasprintf",
};
static const char *const wrapper_suffixes[] = {
    "", "0", "64", "x", "z", "_n", "0_n", "_usable", "_usable_internal", "_or_die", "_or_abort", "_checked",
    "_wrapper", "_aligned", "_array",
};
// clang-format on

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *pattern = patterns[i];
        size_t same = 0;
        while (name[same] && name[same] == pattern[same] && pattern[same + 1])
            same++;
        bool is_last = !pattern[same + 1];
        if (is_last && (pattern[same] == '*' || (name[same] == pattern[same] && !name[same + 1])))
            return true;
    }
    return false;
}

/* What follows `prefix` in `name`, or NULL. */
static const char *after(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncasecmp(name, prefix, length) == 0 ? name + length : NULL;
}

static bool is_verb_and_suffix(const char *name)
{
    for (size_t verb = 0; verb < SW_COUNT_OF(wrapper_verbs); verb++) {
        const char *rest = after(name, wrapper_verbs[verb]);
        for (size_t suffix = 0; rest && suffix < SW_COUNT_OF(wrapper_suffixes); suffix++)
            if (strcasecmp(rest, wrapper_suffixes[suffix]) == 0)
                return true;
    }
    return false;
}

static bool is_named_like_a_wrapper(const char *name)
{
    name += strspn(name, "_");
    for (size_t prefix = 0; prefix < SW_COUNT_OF(wrapper_prefixes); prefix++) {
        const char *rest = after(name, wrapper_prefixes[prefix]);
        if (rest && is_verb_and_suffix(rest + (*rest == '_')))
            return true;
    }
    return false;
}

static bool is_runtime_source(const char *path)
{
    for (size_t i = 0; path && i < SW_COUNT_OF(source_folders); i++)
        if (strstr(path, source_folders[i]))
            return true;
    return false;
}

bool sw_is_runtime_module(const char *name)
{
    return name && matches_any(name, modules, SW_COUNT_OF(modules));
}

bool sw_is_runtime_code(const struct sw_location *location)
{
    const char *name = location->function;
    /* Only an inlined function's file is sure to be its own: other code may be at a line of a header. */
    return sw_is_runtime_module(location->module) || matches_any(name, functions, SW_COUNT_OF(functions)) ||
           strstr(name, "@plt") || is_named_like_a_wrapper(name) ||
           (location->inlined && is_runtime_source(location->path));
}
