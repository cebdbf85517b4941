/* Source lines. A path comes only from the DWARF of a module that ran, never from the recording itself. Since
 * the recording chooses the module, the file must also be named like source code, with links resolved. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/page/html.h"
#include "analyzers/page/parts.h"

#define MAX_PLACES 4
#define MIN_SHARE 0.05
#define LINES_AROUND_BLAME 5U
#define LINES_AROUND_OTHERS 3U
#define MAX_FILE_SIZE (16 << 20)
#define MAX_LINE_LENGTH 240
#define TAB_WIDTH 4

static bool is_named_like_source(const char *path)
{
    static const char *const endings[] = {
        "c",    "h",   "cc",  "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++", "inl",   "ipp", "tcc",
        "cppm", "m",   "mm",  "s",   "asm", "rs",  "go", "zig", "d",   "nim", "swift", "f",   "f90",
        "f95",  "f03", "adb", "ads", "pas", "ml",  "hs", "cu",  "y",   "l",   "pyx",   "vala"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < SW_COUNT_OF(endings); i++)
        if (strcasecmp(dot + 1, endings[i]) == 0)
            return true;
    return false;
}

/* Returns a descriptor, or a negative number. */
static int open_source(const struct sw_location *at)
{
    bool is_relative = at->path[0] != '/';
    if (at->kept || (is_relative && (!at->build_folder || at->build_folder[0] != '/')))
        return -1;
    SW_AUTO_FREE char *path =
        is_relative ? sw_format("%s/%s", at->build_folder, at->path) : sw_copy_text(at->path);
    SW_AUTO_FREE char *resolved = is_named_like_source(path) ? realpath(path, NULL) : NULL;
    int fd = resolved && is_named_like_source(resolved) ? sw_file_open(AT_FDCWD, resolved) : -1;
    return fd;
}

/* The text, to free; NULL if the file is missing, too large or not text. */
static char *read_source(const struct sw_location *at, struct stat *status)
{
    int fd = open_source(at);
    if (fd < 0)
        return NULL;
    char *text = NULL;
    if (fstat(fd, status) == 0 && S_ISREG(status->st_mode) && status->st_size <= MAX_FILE_SIZE) {
        size_t size = (size_t)status->st_size;
        text = sw_alloc(size + 1, 1);
        if (read(fd, text, size) != (ssize_t)size || strlen(text) != size) {
            free(text);
            text = NULL;
        }
    }
    close(fd);
    return text;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static void write_line(FILE *out, const char *line, unsigned number, bool marked)
{
    char shown[MAX_LINE_LENGTH + TAB_WIDTH + sizeof "..."] = "";
    const char *end = line + strcspn(line, "\r\n");
    size_t length = 0;
    for (; line < end && length < MAX_LINE_LENGTH; line++) {
        do
            shown[length++] = (char)(*line == '\t' ? ' ' : *line);
        while (*line == '\t' && length % TAB_WIDTH);
    }
    if (line < end)
        memcpy(shown + length, "...", sizeof "...");
    const char *tag = marked ? "mark" : "span";
    fprintf(out, "<%s data-line=\"%u\">", tag, number);
    sw_html(out, "%s\n</%s>", shown, tag);
}

static bool is_newer_than(const struct stat *source, const char *module_path)
{
    struct stat module;
    if (stat(module_path, &module) != 0)
        return false;
    return source->st_mtim.tv_sec != module.st_mtim.tv_sec ? source->st_mtim.tv_sec > module.st_mtim.tv_sec
                                                           : source->st_mtim.tv_nsec > module.st_mtim.tv_nsec;
}

static void write_place(FILE *out, const struct sw_location *at, unsigned around)
{
    struct stat status;
    SW_AUTO_FREE char *text = read_source(at, &status);
    if (!text)
        return;
    unsigned first = at->line > around ? at->line - around : 1;
    const char *line = text;
    const char *first_line = text;
    for (unsigned number = 1; number < at->line && *line; number++) {
        line = next_line(line);
        if (number < first)
            first_line = line;
    }
    if (*line) {
        sw_html(out, "<figure class=\"source\"><figcaption><b>%s</b> %s", at->function, at->file);
        fprintf(out, ":%u", at->line);
        if (is_newer_than(&status, at->module_path))
            sw_html(out, " <em class=\"warning\">newer than %s, so these may not be the lines that ran</em>",
                    at->module);
        fputs("</figcaption><pre tabindex=\"0\">", out);
        line = first_line;
        for (unsigned number = first; number <= at->line + around && *line; number++, line = next_line(line))
            write_line(out, line, number, number == at->line);
        fputs("</pre></figure>\n", out);
    }
}

struct places {
    const struct sw_location *items[MAX_PLACES];
    size_t count;
};

static void add_place(struct places *places, const struct sw_frame *frame)
{
    const struct sw_location *at = frame->at;
    if (places->count == MAX_PLACES || !at->path || !at->line)
        return;
    for (size_t i = 0; i < places->count; i++)
        if (places->items[i]->path == at->path && places->items[i]->line == at->line)
            return;
    places->items[places->count++] = at;
}

void sw_page_write_sources(FILE *out, const struct sw_diagnosis *diagnosis)
{
    struct places places = {0};
    if (diagnosis->blame.function)
        add_place(&places, &diagnosis->blame.trace->frames[diagnosis->blame.depth]);
    size_t blamed = places.count;
    sw_weighted_list top = sw_profile_top_stacks(&diagnosis->profile, true);
    SW_EACH(stack, &top) {
        const struct sw_frame *owner = sw_trace_owner(stack->trace);
        if (stack->value >= MIN_SHARE * diagnosis->profile.total && !owner->function->passed_over)
            add_place(&places, owner);
    }
    free(top.items);
    for (size_t i = 0; i < places.count; i++)
        write_place(out, places.items[i], i < blamed ? LINES_AROUND_BLAME : LINES_AROUND_OTHERS);
}
