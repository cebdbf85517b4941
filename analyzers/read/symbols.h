/* Turns frames into names, files and lines. Context: tool, one thread at a time.
 * It uses the network only where DEBUGINFOD_URLS asks for that.
 * One resolver serves any number of recordings, and opens each file once, when a frame first needs it.
 * What it returns lives as long as it does. Equal texts are equal pointers, and may hold any byte. */
#pragma once
#include "analyzers/read/kept_names.h"
#include "analyzers/read/perf_map.h"
#include "analyzers/read/recording.h"

struct sw_symbols;

enum sw_detail {
    SW_DETAIL_NAMES, /* from symbol tables alone: quick, with no files, lines or inlined frames */
    SW_DETAIL_LINES, /* also loads the module's DWARF */
};

struct sw_location {
    /* A plain qualified name, with no parameters, hash or compiler suffix; "write@plt" for a stub.
     * Without a symbol, "module+0xSTART", START being where the function's unwind entry begins (the address
     * itself if there is none, or no usable file); "[generated]" or "[kernel]" outside any module, and
     * "[unknown]" if the module's record was lost. */
    const char *function;
    const char *module;               /* the file's name, such as "libc.so.6" */
    const char *module_path;          /* as recorded */
    const char *file;                 /* the source file's name without its folders, or NULL */
    const char *path;                 /* the same with them, as the compiler saw it, or NULL */
    const char *build_folder;         /* what a relative `path` starts from, or NULL */
    unsigned line;                    /* 0 if unknown */
    bool named;                       /* `function` is a real name */
    bool inlined;                     /* into the next location */
    bool kept;                        /* from a run's kept names, so its paths are not to be opened */
    uint64_t address, function_start; /* in the module; the start is that of the code that holds it */
};

/* Innermost first, and never empty. The last is the function that holds the code, and has the same name at
 * either detail. */
struct sw_locations {
    const struct sw_location *items;
    size_t count;
};

/* Debug files, and stand-ins for missing or replaced modules, are looked for in `debug_dirs` (by build id and
 * by name), beside the module, and in /usr/lib/debug. */
struct sw_symbols *sw_symbols_new(const char *const *debug_dirs, size_t debug_dir_count);
void sw_symbols_free(struct sw_symbols *symbols);
/* Before the first frame. */
void sw_symbols_add_debug_dir(struct sw_symbols *symbols, const char *folder);

/* From now on every answer is also put in the store, which starts with what `folder` holds and belongs to the
 * resolver. Whether or not this is called, the names kept beside a recording serve where files fail. */
struct sw_kept_names *sw_symbols_keep_names(struct sw_symbols *symbols, int folder);
/* The store, or NULL until sw_symbols_keep_names. */
struct sw_kept_names *sw_symbols_kept(struct sw_symbols *symbols);
/* For other findings about a module's file. A recalled text is untrusted, and NULL if there is none. */
void sw_symbols_remember(struct sw_symbols *symbols, const struct sw_module *module, const char *question,
                         const char *answer);
const char *sw_symbols_recall(struct sw_symbols *symbols, const struct sw_recording *recording,
                              const struct sw_module *module, const char *question);

/* While a process lives: keeps a module's file within reach, though it is deleted, replaced later, or in
 * another mount namespace. For `open_folder`, see elf/file.h. */
void sw_symbols_hold(struct sw_symbols *symbols, const struct sw_module *module, int open_folder);
/* Replaces the names of the generated code of any recording with this one's path. */
void sw_symbols_name_generated(struct sw_symbols *symbols, const struct sw_recording *recording,
                               const sw_generated_names *names);

/* Cached, so a frame seen before costs two hash look-ups. */
struct sw_locations sw_symbols_frame(struct sw_symbols *symbols, const struct sw_recording *recording,
                                     uint64_t frame, enum sw_detail detail);

/* The variable at an address encoded like a frame: "ledger_lock", "bank+0x28", or "next_id::lock" for a
 * static in a C++ function. NULL if no symbol covers it. */
const char *sw_symbols_data(struct sw_symbols *symbols, const struct sw_recording *recording,
                            uint64_t object);

/* Why a module's frames do or do not have names. Opens its file if no frame has yet. */
enum sw_module_state sw_symbols_module_state(struct sw_symbols *symbols, const struct sw_module *module);
/* A phrase to follow the module's name, such as "has changed on disk since it ran". */
const char *sw_module_state_text(enum sw_module_state state);
