/* Folded stacks: "outer;inner 12", or "outer;inner 12 15" in a differential. */
#include <stdlib.h>

#include "analyzers/formats/import/import.h"
#include "analyzers/formats/import/scan.h"

#define MAX_COUNT 1e30
#define MAX_COUNT_LENGTH 64
#define CLEAR_MAJORITY 4
#define INLINED_SUFFIX "_[i]"
#define NO_BREAK_SPACE "\xc2\xa0"

static const char no_count[] = "it does not end in a count, as \"outer;inner 12\" does";

/* Whether `text` is 1,234 or 1,234,567 and so on, perhaps with a fraction after a point. */
static bool has_thousands(const char *text)
{
    size_t digits = strspn(text, SW_DIGITS);
    if (digits < 1 || digits > 3 || *text == '0')
        return false;
    for (text += digits; *text == ',' && strspn(text + 1, SW_DIGITS) == 3;)
        text += strlen(",000");
    return !*text || (*text == '.' && !strchr(text, ','));
}

/* Rewrites a number with commas as strtod reads it. Returns NULL, or why it cannot. */
static const char *remove_commas(char *number)
{
    char *comma = strchr(number, ',');
    if (!has_thousands(number)) {
        *comma = '.';
        return NULL;
    }
    if (strlen(comma) == strlen(",000"))
        return "the comma in its count may mark thousands or a fraction; write 1234 or 1.234";
    for (; comma; comma = strchr(comma, ','))
        memmove(comma, comma + 1, strlen(comma));
    return NULL;
}

static const char *read_count(const char *word, double *count)
{
    char number[MAX_COUNT_LENGTH];
    size_t length = strlen(word);
    if (length >= sizeof number || word[strspn(word, SW_DIGITS ".,eE+-")])
        return no_count;
    memcpy(number, word, length + 1);
    const char *fault = strchr(number, ',') ? remove_commas(number) : NULL;
    if (fault)
        return fault;
    char *end = NULL;
    *count = strtod(number, &end);
    if (end == number || *end)
        return strpbrk(word, SW_DIGITS) ? "its count is not a number such as 1234, 0.5 or 1e6" : no_count;
    return *count < 0 ? "its count is negative" : *count >= MAX_COUNT ? "its count is too large" : NULL;
}

/* Takes the last word off the line, if it is a count. Returns NULL, or why it is not. */
static const char *take_count(char *line, double *count)
{
    char *word = line + strlen(line);
    while (word > line && word[-1] != ' ' && word[-1] != '\t')
        word--;
    char *gap = word;
    for (char *pasted; (pasted = strstr(word, NO_BREAK_SPACE)); word = pasted + strlen(NO_BREAK_SPACE)) {
        if (pasted > word && word + strspn(word, SW_DIGITS) == pasted && word > line)
            return "its count has a space in it; write 1234";
        gap = pasted;
    }
    const char *fault = word == line ? no_count : read_count(word, count);
    if (!fault)
        sw_cut_at(line, gap);
    return fault;
}

/* A function's name may begin with '#', but not with "# ". */
static bool is_comment(const char *line, bool has_count)
{
    line = sw_past_blanks(line);
    return *line == '#' && (!has_count || !line[1] || strchr(SW_BLANKS "#", line[1]));
}

/* Takes off the suffix that tells the kind. An inlined function has its caller's. */
static enum sw_frame_kind take_kind(char *name, enum sw_frame_kind of_caller)
{
    size_t length = strlen(name);
    if (!length || name[length - 1] != ']')
        return SW_FRAME_KIND_PROGRAM;
    char *suffix = strrchr(name + 1, '_');
    for (enum sw_frame_kind kind = 0; suffix && kind <= SW_FRAME_KIND_COUNT; kind++) {
        const char *known = kind < SW_FRAME_KIND_COUNT ? sw_frame_kinds[kind].folded_suffix : INLINED_SUFFIX;
        if (known && strcmp(suffix, known) == 0) {
            *suffix = '\0';
            return kind < SW_FRAME_KIND_COUNT ? kind : of_caller;
        }
    }
    return *name == '[' ? SW_FRAME_KIND_OTHER : SW_FRAME_KIND_PROGRAM;
}

static const struct sw_trace *trace_of(struct sw_tracer *tracer, char *stack, sw_frame_list *frames)
{
    enum sw_frame_kind kind = SW_FRAME_KIND_PROGRAM;
    for (char *name; (name = strsep(&stack, ";"));) {
        name = sw_past_blanks(name);
        sw_cut_at(name, name + strlen(name));
        if (*name) {
            kind = take_kind(name, kind);
            *SW_PUSH(frames) = sw_frame_named(tracer, name, NULL, kind);
        } else if (frames->count && stack) {
            *SW_PUSH(frames) = sw_frame_placeholder(tracer, "[unknown]");
        }
    }
    sw_frames_reverse(frames);
    return sw_trace_of_frames(tracer, frames);
}

static void read_folded(struct sw_import *import, struct sw_line_reader *lines)
{
    sw_frame_list frames = {0};
    bool is_differential = import->format == &sw_folded_diff_text;
    for (char *line; (line = sw_import_next_line(import, lines));) {
        if (!*line)
            continue;
        struct sw_weighted stack = {0}, before = {0};
        const char *fault = take_count(line, &stack.value);
        if (is_comment(line, !fault))
            continue;
        if (!fault && is_differential && take_count(line, &before.value))
            fault = "it lacks the two counts of a differential, as in \"outer;inner 12 15\"";
        sw_import_fault(import, lines, fault);
        if (fault)
            continue;
        stack.trace = before.trace = trace_of(import->tracer, line, &frames);
        struct sw_imported_event *event = sw_import_sample(import, (struct sw_measured){.event = ""});
        sw_profile_put(&event->profile, stack, NULL);
        if (is_differential)
            sw_profile_put(&event->before, before, NULL);
    }
    free(frames.items);
}

static bool has_numbered_caller(char *stack)
{
    double number = 0;
    for (char *name; (name = strsep(&stack, ";")) && stack;)
        if (!take_count(name, &number))
            return true;
    return false;
}

/* "main;worker 1 20" may also be a function named "worker 1". That shows by a line with one number, by a
 * stack that recurs with another number, or by a caller whose name ends in a number. */
bool sw_folded_is_differential(struct sw_import *import, const struct sw_line_reader *lines)
{
    struct sw_line_reader preview = sw_line_reader_preview(lines);
    struct sw_interner stacks = {0};
    size_t doubles = 0;
    size_t singles = 0;
    bool has_numbered_names = false;
    for (char *line; (line = sw_line_reader_next(&preview));) {
        double count = 0;
        if (take_count(line, &count) || is_comment(line, true))
            continue;
        if (take_count(line, &count))
            singles++;
        else
            has_numbered_names |=
                sw_intern(&stacks, line, strlen(line)) != doubles++ || has_numbered_caller(line);
    }
    sw_interner_free(&stacks);
    sw_line_reader_close(&preview);
    if (doubles <= CLEAR_MAJORITY * singles)
        return false;
    bool is_differential = doubles > 1 && !singles && !has_numbered_names;
    import->remark =
        sw_format("%severy line ends in two numbers, and the first is read as %s", singles ? "nearly " : "",
                  is_differential ? "the count before a change; if it is part of the name, give "
                                    "--from-format folded"
                                  : "part of the name; if it is the count before a change, give "
                                    "--from-format folded-diff");
    return is_differential;
}

/* The variables in a debugger's output end in numbers too, but are indented. */
static bool recognises(char *line)
{
    double count = 0;
    return (sw_past_blanks(line) == line || strchr(line, ';')) && !take_count(line, &count) &&
           !is_comment(line, true);
}

const struct sw_text_format sw_folded_text = {
    .name = "folded", .description = "folded stacks", .recognises = recognises, .read = read_folded};
const struct sw_text_format sw_folded_diff_text = {
    .name = "folded-diff", .description = "differential folded stacks", .read = read_folded};
