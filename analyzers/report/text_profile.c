/* Reads .heap files and folded stacks; docs/reports.md gives their formats. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/report/comparison.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LARGEST_NUMBER 1e30

struct parser {
    struct sw_text_profile *profile;
    double stated_total; /* negative until it is read */
};

/* What follows `prefix`, or NULL. */
static char *after(char *line, const char *prefix)
{
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static bool read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " \t")] && *number >= 0 && *number < LARGEST_NUMBER;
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
    if ((rest = after(line, "site ")))
        return read_site(profile, rest);
    if ((rest = after(line, "sample_bytes:")))
        return read_number(rest, &profile->sample_bytes) ? NULL : "sample_bytes is not a number";
    if ((rest = after(line, "live_bytes:")))
        return read_number(rest, &parser->stated_total) ? NULL : "live_bytes is not a number";
    if ((rest = after(line, "build: ")))
        *SW_PUSH(&profile->builds) = rest;
    return line[strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_")] == ':'
               ? NULL
               : "it is not a site, a frame or \"key: value\"";
}

static const char *read_folded_line(struct parser *parser, char *line)
{
    size_t length = strlen(line);
    while (line[length - 1] == ' ' || line[length - 1] == '\t')
        line[--length] = '\0';
    char *count = strrchr(line, ' ');
    double value = 0;
    if (!count || count == line || !read_number(count + 1, &value))
        return *line == '#' ? NULL
                            : "it neither begins a heap snapshot (\"selfwatch heap 1\") nor is a folded "
                              "stack (\"outer;inner 12\")";
    *count = '\0';
    struct sw_text_site *site = SW_PUSH(&parser->profile->sites);
    *site = (struct sw_text_site){.value = value, .source = ""};
    for (char *mark = NULL; (mark = strrchr(line, ';')); *mark = '\0')
        *SW_PUSH(&site->frames) = (struct sw_text_frame){mark + 1, ""};
    *SW_PUSH(&site->frames) = (struct sw_text_frame){line, ""};
    return NULL;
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
    if (!parser->profile->is_heap)
        return parser->profile->sites.count ? NULL : sw_copy_text("it holds no stacks");
    if (parser->stated_total < 0)
        return sw_copy_text("it lacks live_bytes, so it is cut short or damaged");
    if (fabs(total - parser->stated_total) > 1 + total * 1e-9)
        return sw_format("its sites hold %.0f bytes but live_bytes is %.0f, so it is cut short or damaged",
                         total, parser->stated_total);
    return NULL;
}

char *sw_text_profile_read(struct sw_text_profile *profile, const char *text, size_t size)
{
    *profile = (struct sw_text_profile){.text = sw_copy(text, size)};
    if (strlen(profile->text) != size)
        return sw_copy_text("it is not UTF-8 text");
    struct parser parser = {profile, -1};
    char *rest = after(profile->text, BYTE_ORDER_MARK);
    rest = rest ? rest : profile->text;
    for (size_t number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        if (!line[strspn(line, " \t")])
            continue;
        const char *version =
            profile->is_heap || profile->sites.count ? NULL : after(line, "selfwatch heap ");
        profile->is_heap |= version != NULL;
        const char *fault = version ? read_version(version)
                                    : (profile->is_heap ? read_heap_line : read_folded_line)(&parser, line);
        if (fault)
            return sw_format("line %zu: %s", number, fault);
    }
    return check_whole(&parser);
}

void sw_text_profile_free(struct sw_text_profile *profile)
{
    SW_EACH(site, &profile->sites)
        free(site->frames.items);
    free(profile->sites.items);
    free((void *)profile->builds.items);
    free(profile->text);
}
