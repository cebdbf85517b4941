#include "analyzers/read/kernel_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/read/recording.h"

struct symbol {
    uint64_t start;
    char *name;
};

struct sw_kernel_names {
    char boot_id[64];
    uint64_t text_end;
    SW_ARRAY(struct symbol) symbols; /* by address */
};

/* A line is "ADDRESS TYPE NAME", with a tab and more after it for a module's. */
static void take_line(struct sw_kernel_names *names, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    if (!start || strlen(rest) < 4 || !strchr("tTwW", rest[1]) || strchr(rest, '\t'))
        return;
    if (strcmp(rest + 3, "_etext\n") == 0)
        names->text_end = start;
    else if (!names->symbols.count || start > names->symbols.items[names->symbols.count - 1].start)
        *SW_PUSH(&names->symbols) = (struct symbol){start, sw_copy(rest + 3, strcspn(rest + 3, ".\n"))};
}

struct sw_kernel_names *sw_kernel_names_read(const char *symbols_path, const char *boot_id_path)
{
    struct sw_kernel_names *names = sw_alloc(1, sizeof *names);
    FILE *file = fopen(boot_id_path, "re");
    if (!file)
        return names;
    bool has_id = fgets(names->boot_id, sizeof names->boot_id, file) != NULL;
    fclose(file);
    file = has_id ? fopen(symbols_path, "re") : NULL;
    if (!file)
        return names;
    char line[1024];
    while (!names->text_end && fgets(line, sizeof line, file))
        take_line(names, line);
    fclose(file);
    return names;
}

void sw_kernel_names_free(struct sw_kernel_names *names)
{
    if (!names)
        return;
    SW_EACH(symbol, &names->symbols)
        free(symbol->name);
    free(names->symbols.items);
    free(names);
}

const char *sw_kernel_function(const struct sw_kernel_names *names, const char *boot_id, uint64_t address)
{
    if (address >= names->text_end || strcmp(boot_id, names->boot_id) != 0)
        return NULL;
    size_t low = 0;
    for (size_t high = names->symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (names->symbols.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && names->symbols.items[low - 1].name[0] ? names->symbols.items[low - 1].name : NULL;
}
