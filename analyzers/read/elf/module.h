/* An executable or library that a process had loaded. Context: tool. */
#pragma once
#include "agent/abi/records.h"

struct sw_module {
    struct sw_module_head head; /* build_id_size is within build_id */
    char *path;
    const char *name; /* the last part of the path */
    uint32_t pid;     /* of the process that loaded it */
};

enum sw_module_state {
    SW_MODULE_SYMBOLS,    /* a full symbol table was found */
    SW_MODULE_STRIPPED,   /* only exported functions have names */
    SW_MODULE_LOADED,     /* the same, because only what the process had loaded could be read */
    SW_MODULE_MISSING,    /* no such file */
    SW_MODULE_REPLACED,   /* the file is not the one that ran, so it is not used */
    SW_MODULE_UNREADABLE, /* forbidden, not a regular file, or not ELF */
};
