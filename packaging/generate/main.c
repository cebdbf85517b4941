#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "packaging/generate/generate.h"

static const struct sw_directive *find_directive(const char *name)
{
    const struct sw_directive *tables[] = {sw_manual_directives, sw_completion_directives,
                                           sw_sample_directives, NULL};
    for (const struct sw_directive **table = tables; *table; table++)
        for (const struct sw_directive *directive = *table; directive->name; directive++)
            if (strcmp(directive->name, name) == 0)
                return directive;
    return NULL;
}

/* `text` is what stands between the two @. */
static bool expand(char *text)
{
    const struct sw_directive *directive = find_directive(strsep(&text, " "));
    const struct sw_command *command = sw_command_named(text);
    if (directive && directive->write && !text)
        directive->write();
    else if (directive && directive->write_for && command)
        directive->write_for(command);
    else
        return false;
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(1, "usage: %s TEMPLATE OUTPUT", argv[0]);
    FILE *template = fopen(argv[1], "re");
    if (!template)
        err(1, "%s", argv[1]);
    if (!freopen(argv[2], "w", stdout))
        err(1, "%s", argv[2]);

    char *line = NULL;
    size_t size = 0;
    for (unsigned number = 1; getline(&line, &size, template) > 0; number++) {
        char *start = line + strspn(line, " "), *end = strrchr(line, '@');
        if (*start != '@' || end == start || strcmp(end, "@\n") != 0) {
            fputs(line, stdout);
            continue;
        }
        *end = '\0';
        if (!expand(start + 1)) {
            remove(argv[2]);
            errx(1, "%s:%u: no such directive or command", argv[1], number);
        }
    }
    free(line);
    if (ferror(template) || fclose(template) != 0 || ferror(stdout) || fclose(stdout) != 0)
        err(1, "cannot make %s", argv[2]);
    return 0;
}
