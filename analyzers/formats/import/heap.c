/* .heap files; docs/reports.md gives their format. */
#include <math.h>
#include <stdlib.h>

#include "analyzers/base/text.h"
#include "analyzers/formats/comparison.h"
#include "analyzers/formats/import/import.h"
#include "analyzers/formats/import/scan.h"

#define FIRST_WORDS "selfwatch heap "
#define MAX_NUMBER 1e30

struct parser {
    struct sw_text_profile *profile;
    double stated_total; /* negative until it is read */
};

static bool read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " \t")] && *number >= 0 && *number < MAX_NUMBER;
}

static const char *read_site(struct sw_text_profile *profile, char *pairs)
{
    struct sw_text_site *site = SW_PUSH(&profile->sites);
    site->source = "malloc";
    bool has_bytes = false;
    pairs[strcspn(pairs, "#")] = '\0';
    for (char *value = NULL; (value = strsep(&pairs, " "));) {
        const char *key = strsep(&value, "=");
        if (!value)
            continue;
        if (strcmp(key, "bytes") == 0)
            has_bytes = read_number(value, &site->value);
        else if (strcmp(key, "source") == 0)
            site->source = value;
        else if (strcmp(key, "error") == 0 && !read_number(value, &site->error))
            return "the site's error is not a number of bytes";
    }
    return has_bytes ? NULL : "the site lacks bytes=NUMBER";
}

static const char *read_frame(struct sw_text_profile *profile, char *fields)
{
    if (!profile->sites.count)
        return "a frame comes before any site";
    struct sw_text_site *site = &profile->sites.items[profile->sites.count - 1];
    const char *function = strsep(&fields, "\t");
    *SW_PUSH(&site->frames) = (struct sw_text_frame){function, fields ? strsep(&fields, "\t") : ""};
    return NULL;
}

static const char *read_heap_line(struct parser *parser, char *line)
{
    struct sw_text_profile *profile = parser->profile;
    char *rest = NULL;
    if (*line == '#')
        return NULL;
    if (*line == '\t')
        return read_frame(profile, line + 1);
    if ((rest = sw_after(line, "site ")))
        return read_site(profile, rest);
    if ((rest = sw_after(line, "sample_bytes:")))
        return read_number(rest, &profile->sample_bytes) ? NULL : "sample_bytes is not a number";
    if ((rest = sw_after(line, "live_bytes:")))
        return read_number(rest, &parser->stated_total) ? NULL : "live_bytes is not a number";
    if ((rest = sw_after(line, "build: ")))
        *SW_PUSH(&profile->builds) = rest;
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
    double total = 0;
    SW_EACH(site, &parser->profile->sites) {
        total += site->value;
        if (!site->frames.count)
            return sw_copy_text("a site has no frames, so the file is cut short or damaged");
    }
    if (parser->stated_total < 0)
        return sw_copy_text("it lacks live_bytes, so it is cut short or damaged");
    if (fabs(total - parser->stated_total) > 1 + total * 1e-9)
        return sw_format("its sites hold %.0f bytes but live_bytes is %.0f, so it is cut short or damaged",
                         total, parser->stated_total);
    return NULL;
}

/* One block for the profile to point into, with each line in its place. */
static char *gather_text(struct sw_import *import, struct sw_line_reader *lines)
{
    char *text = NULL;
    size_t size = 0;
    size_t number = 1;
    FILE *out = sw_text_stream(&text, &size);
    for (const char *line; (line = sw_import_next_line(import, lines));) {
        for (; number < lines->number; number++)
            fputc('\n', out);
        fputs(line, out);
    }
    fclose(out);
    return text;
}

void sw_heap_text_read(struct sw_import *import, struct sw_line_reader *lines,
                       struct sw_text_profile *profile)
{
    *profile = (struct sw_text_profile){.is_heap = true, .text = gather_text(import, lines)};
    struct parser parser = {profile, -1};
    bool has_version = false;
    char *rest = profile->text;
    for (size_t number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        const char *version = sw_after(line, FIRST_WORDS);
        const char *fault = NULL;
        if (version)
            fault = has_version ? "a second snapshot begins; keep each in a file of its own"
                                : read_version(version);
        else if (*line)
            fault = read_heap_line(&parser, line);
        if (version && fault) {
            import->refusal = sw_format("line %zu: %s", number, fault);
            return;
        }
        if (fault)
            sw_import_fault_at(import, number, fault, "");
        has_version |= version != NULL;
    }
    if (has_version)
        import->remark = check_whole(&parser);
    else
        import->refusal = sw_copy_text("it does not begin with \"" FIRST_WORDS "1\"");
}

static void read_heap(struct sw_import *import, struct sw_line_reader *lines)
{
    struct sw_text_profile profile;
    sw_heap_text_read(import, lines, &profile);
    struct sw_series series = {.event = "heap", .has_unit = true, .unit = SW_FLAME_BYTES};
    uint32_t thread = sw_set_thread(&import->set, (struct sw_stack_owner){"", 0});
    sw_frame_list frames = {0};
    SW_EACH(site, &profile.sites) {
        SW_EACH(frame, &site->frames) {
            enum sw_frame_kind origin = *frame->function == '['        ? SW_FRAME_KIND_OTHER
                                        : sw_is_library(frame->module) ? SW_FRAME_KIND_LIBRARY
                                                                       : SW_FRAME_KIND_PROGRAM;
            *SW_PUSH(&frames) =
                sw_set_frame(&import->set, (struct sw_named_frame){frame->function, frame->module, origin});
        }
        struct sw_set_stack stack = {
            .thread = thread, .series = sw_import_sample(import, series), .sum.value = site->value};
        sw_set_add_backtrace(&import->set, &frames, stack);
    }
    free(frames.items);
    sw_text_profile_free(&profile);
}

static bool recognises(char *line)
{
    return sw_after(line, FIRST_WORDS) != NULL;
}

const struct sw_text_format sw_heap_text = {
    .name = "heap", .description = "heap snapshot", .recognises = recognises, .read = read_heap};
