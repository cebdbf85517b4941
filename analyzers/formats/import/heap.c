/* .heap files; docs/reports.md gives their format. */
#include <math.h>
#include <stdlib.h>

#include "analyzers/blame/heap_series.h"
#include "analyzers/formats/import/import.h"
#include "analyzers/formats/import/scan.h"

#define FIRST_WORDS "selfwatch heap "
#define MAX_NUMBER 1e30

struct parser {
    struct sw_import *import;
    bool has_site, has_empty_site;
    struct sw_weighted site; /* the latest, whose frames are being read */
    sw_frame_list frames;
    struct sw_interner sources;
    double total, stated_total; /* the second is negative until it is read */
};

static bool read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " \t")] && *number >= 0 && *number < MAX_NUMBER;
}

static void end_site(struct parser *parser)
{
    static const struct sw_measured heap = {.event = "heap", .has_unit = true, .unit = SW_UNIT_BYTES};
    if (!parser->has_site)
        return;
    struct sw_weighted site = parser->site;
    parser->total += site.value;
    parser->has_empty_site |= !parser->frames.count;
    site.value = site.value > 0 && site.value < MAX_NUMBER ? site.value : 0;
    site.trace = sw_trace_of_frames(parser->import->tracer, &parser->frames);
    sw_profile_put(&sw_import_sample(parser->import, heap)->profile, site, NULL);
}

static const char *read_site(struct parser *parser, char *pairs)
{
    end_site(parser);
    parser->has_site = true;
    struct sw_weighted *site = &parser->site;
    *site = (struct sw_weighted){0};
    double error = 0;
    bool has_bytes = false;
    pairs[strcspn(pairs, "#")] = '\0';
    for (char *value = NULL; (value = strsep(&pairs, " "));) {
        const char *key = strsep(&value, "=");
        if (!value)
            continue;
        if (strcmp(key, "bytes") == 0)
            has_bytes = read_number(value, &site->value);
        else if (strcmp(key, "source") == 0)
            site->source =
                *value && strcmp(value, "malloc") != 0 ? sw_intern_text(&parser->sources, value) : NULL;
        else if (strcmp(key, "error") == 0 && !read_number(value, &error))
            return "the site's error is not a number of bytes";
    }
    site->variance = error * error;
    return has_bytes ? NULL : "the site lacks bytes=NUMBER";
}

static const char *read_frame(struct parser *parser, char *fields)
{
    if (!parser->has_site)
        return "a frame comes before any site";
    const char *function = strsep(&fields, "\t");
    const char *module = fields ? strsep(&fields, "\t") : "";
    enum sw_frame_kind kind = *function == '['        ? SW_FRAME_KIND_OTHER
                              : sw_is_library(module) ? SW_FRAME_KIND_LIBRARY
                                                      : SW_FRAME_KIND_PROGRAM;
    *SW_PUSH(&parser->frames) = sw_frame_named(parser->import->tracer, function, module, kind);
    return NULL;
}

static const char *read_heap_line(struct parser *parser, char *line)
{
    char *rest = NULL;
    if (*line == '#')
        return NULL;
    if (*line == '\t')
        return read_frame(parser, line + 1);
    if ((rest = sw_after(line, "site ")))
        return read_site(parser, rest);
    if ((rest = sw_after(line, "sample_bytes:")))
        return read_number(rest, &parser->import->sample_bytes) ? NULL : "sample_bytes is not a number";
    if ((rest = sw_after(line, "live_bytes:")))
        return read_number(rest, &parser->stated_total) ? NULL : "live_bytes is not a number";
    if ((rest = sw_after(line, "build: ")))
        sw_intern_text(&parser->import->builds, rest);
    return line[strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_")] == ':'
               ? NULL
               : "it is not a site, a frame or \"key: value\"";
}

static const char *read_version(const char *version)
{
    double number = 0;
    if (strncmp(version, "diff", strlen("diff")) == 0)
        return "this is already a difference; name a .heap file";
    if (!read_number(version, &number) || number < SW_HEAP_FORMAT)
        return "the format's version is not valid";
    return number == SW_HEAP_FORMAT ? NULL : "this version of the format needs a newer selfwatch";
}

static char *check_whole(const struct parser *parser)
{
    double total = parser->total;
    if (parser->has_empty_site)
        return sw_copy_text("a site has no frames, so the file is cut short or damaged");
    if (parser->stated_total < 0)
        return sw_copy_text("it lacks live_bytes, so it is cut short or damaged");
    if (fabs(total - parser->stated_total) > 1 + total * 1e-9)
        return sw_format("its sites hold %.0f bytes but live_bytes is %.0f, so it is cut short or damaged",
                         total, parser->stated_total);
    return NULL;
}

/* Damage that no one line shows becomes the import's `remark`. */
static void read_heap(struct sw_import *import, struct sw_line_reader *lines)
{
    struct parser parser = {.import = import, .stated_total = -1};
    bool has_version = false;
    for (char *line; !import->refusal.size && (line = sw_import_next_line(import, lines));) {
        const char *version = sw_after(line, FIRST_WORDS);
        const char *fault = NULL;
        if (version)
            fault = has_version ? "a second snapshot begins; keep each in a file of its own"
                                : read_version(version);
        else if (*line)
            fault = read_heap_line(&parser, line);
        if (version && fault)
            sw_fail(&import->refusal, "line %zu: %s", lines->number, fault);
        else if (fault)
            sw_import_fault_at(import, lines->number, fault, "");
        has_version |= version != NULL;
    }
    end_site(&parser);
    if (!has_version)
        sw_fail(&import->refusal, "it does not begin with \"" FIRST_WORDS "1\"");
    else if (!import->refusal.size)
        import->remark = check_whole(&parser);
    free(parser.frames.items);
    sw_interner_free(&parser.sources);
}

static bool recognises(char *line)
{
    return sw_after(line, FIRST_WORDS) != NULL;
}

const struct sw_text_format sw_heap_text = {
    .name = "heap", .description = "heap snapshot", .recognises = recognises, .read = read_heap};
