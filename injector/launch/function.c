#include "injector/launch/function.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/read/elf/entries.h"
#include "injector/configure/names.h"

#define MAX_LISTED 8

struct match {
    const struct sw_entries *file;
    const struct sw_entry *entry;
};

struct search {
    char *name;
    uint64_t address; /* 0 for any */
    SW_ARRAY(struct match) matches;
    struct sw_entries *files;
    size_t files_read;
};

static bool is_wanted(const struct search *search, const struct sw_entry *entry)
{
    return (!search->address || search->address == entry->address) &&
           (strcmp(entry->name, search->name) == 0 || strcmp(entry->symbol, search->name) == 0);
}

static void add_match(struct search *search, const struct sw_entries *file, const struct sw_entry *entry)
{
    SW_EACH(match, &search->matches)
        if (match->file == file && match->entry->address == entry->address)
            return;
    *SW_PUSH(&search->matches) = (struct match){file, entry};
}

/* Returns whether the file hides those after it, as the executable and an exported function do. */
static bool search_file(struct search *search, const struct sw_entries *file)
{
    bool hides = false;
    SW_EACH(entry, &file->list)
        hides |= is_wanted(search, entry) && (file == search->files || !entry->is_local);
    if (hides)
        search->matches.count = 0;
    SW_EACH(entry, &file->list)
        if (is_wanted(search, entry))
            add_match(search, file, entry);
    return hides;
}

static bool fail_unknown(const struct search *search, struct sw_error *error)
{
    const struct sw_entries *executable = search->files;
    if (!search->address && sw_entries_inlined(executable, search->name))
        return sw_fail(
            error,
            "%s was inlined wherever it is called, so it has no address to watch; mark it noinline, or "
            "name a caller",
            search->name);
    struct sw_nearest nearest = {.typed = search->name};
    const char *best = "none";
    for (size_t i = 0; i < search->files_read; i++)
        SW_EACH(entry, &search->files[i].list) {
            const char *scope = strrchr(entry->name, ':');
            if (sw_nearest_offer(&nearest, entry->name) || (scope && sw_nearest_offer(&nearest, scope + 1)))
                best = entry->name;
        }
    return sw_fail(
        error, "there is no function %s%s in %s%s or the libraries that it starts with; the nearest is %s",
        search->name, search->address ? " at that address" : "", executable->module.name,
        executable->is_stripped ? " (which is stripped)" : "", best);
}

static bool fail_ambiguous(const struct search *search, struct sw_error *error)
{
    sw_fail(error, "%zu functions are called %s; name one of them:", search->matches.count, search->name);
    for (size_t i = 0; i < search->matches.count && i < MAX_LISTED; i++) {
        const struct match *match = &search->matches.items[i];
        sw_fail_more(error, "  %s@0x%" PRIx64 "  (%s in %s)", search->name, match->entry->address,
                     match->entry->symbol, match->file->module.name);
    }
    return false;
}

static bool decide(const struct search *search, struct sw_function_place *place, struct sw_error *error)
{
    const struct match *match = search->matches.items;
    if (!search->matches.count)
        return fail_unknown(search, error);
    if (search->matches.count > 1)
        return fail_ambiguous(search, error);
    if (match->entry->is_indirect)
        return sw_fail(
            error,
            "%s is an ifunc, for which %s chooses the code as it loads; name that code as a cpu profile "
            "shows it, or a caller",
            search->name, match->file->module.name);
    *place =
        (struct sw_function_place){sw_module_fingerprint(&match->file->module.head), match->entry->address};
    return true;
}

bool sw_function_find(const sw_paths *files, const char *name, struct sw_function_place *place,
                      struct sw_error *error)
{
    const char *at = strstr(name, "@0x");
    struct search search = {.name = sw_copy(name, at ? (size_t)(at - name) : strlen(name)),
                            .address = at ? strtoull(at + 1, NULL, 16) : 0,
                            .files = sw_alloc(files->count, sizeof *search.files)};
    SW_EACH(path, files) {
        struct sw_entries *file = &search.files[search.files_read++];
        sw_entries_read(file, *path);
        if (search_file(&search, file))
            break;
    }
    bool found = decide(&search, place, error);
    for (size_t i = 0; i < search.files_read; i++)
        sw_entries_free(&search.files[i]);
    free(search.files);
    free(search.matches.items);
    free(search.name);
    return found;
}
