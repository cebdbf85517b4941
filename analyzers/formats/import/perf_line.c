#include "analyzers/formats/import/perf_line.h"

#include <ctype.h>
#include <stdlib.h>

#include "analyzers/formats/import/scan.h"

/* perf aligns numbers to the right, so a number's width with the blanks before it tells which field it is. */
#define ADDRESS_WIDTH 17
#define PERIOD_WIDTH 10
#define THREAD_WIDTH 5
#define ADDRESS_DIGITS 16
#define MAX_WORDS 24 /* up to the event */

struct word {
    char *text;
    size_t length, width;
};

static enum sw_frame_kind kind_of(const char *path, const char *module, bool is_high_address)
{
    if (is_high_address || sw_after(path, "[kernel") || sw_after(path, "[guest.kernel") ||
        sw_after(module, "vmlinux") || sw_ends_with(module, ".ko") || strstr(module, ".ko."))
        return SW_FRAME_KIND_KERNEL;
    if ((sw_after(module, "perf-") && sw_ends_with(module, ".map")) || sw_after(module, "jitted-") ||
        sw_after(path, "[JIT]") || sw_after(path, "//anon") || sw_after(path, "/memfd:"))
        return SW_FRAME_KIND_JIT;
    if (sw_is_library(module) || sw_after(path, "[vdso"))
        return SW_FRAME_KIND_LIBRARY;
    return *path == '[' ? SW_FRAME_KIND_OTHER : SW_FRAME_KIND_PROGRAM;
}

/* Takes "(MODULE)" off the end. A signature's parameters follow no blank. */
static char *take_module(char *symbol)
{
    char *end = symbol + strlen(symbol);
    if (end == symbol || end[-1] != ')')
        return end;
    char *open = end - 1;
    for (int depth = 1; depth && open > symbol;) {
        open--;
        depth += (*open == ')') - (*open == '(');
    }
    if (*open != '(' || (open > symbol && open[-1] != ' '))
        return end;
    if (open[1] != '/' && open[1] != '[' && strpbrk(open, ",*&"))
        return end;
    sw_cut_at(symbol, open);
    end[-1] = '\0';
    char *path = open + 1;
    if (sw_ends_with(path, " (deleted)"))
        path[strlen(path) - strlen(" (deleted)")] = '\0';
    return path;
}

static void remove_offset_and_version(char *symbol)
{
    char *plus = strrchr(symbol, '+');
    const char *digits = plus ? sw_after(plus, "+0x") : NULL;
    if (digits && !digits[strspn(digits, SW_HEX_DIGITS)])
        *plus = '\0';
    char *version = strchr(symbol, '@');
    if (version && (version[1] == '@' || sw_after(version, "@GLIBC") || sw_after(version, "@CXXABI")))
        *version = '\0';
}

bool sw_perf_parse_frame(char *text, struct sw_perf_frame *frame)
{
    char *address = sw_past_blanks(text);
    address += sw_after(address, "0x") ? strlen("0x") : 0;
    size_t digits = 0;
    while (isxdigit((unsigned char)address[digits]))
        digits++;
    char *symbol = sw_past_blanks(address + digits);
    if (!digits || digits > ADDRESS_DIGITS || (*symbol && symbol == address + digits))
        return false;
    const char *path = take_module(symbol);
    remove_offset_and_version(symbol);
    frame->is_inlined = strcmp(path, "inlined") == 0;
    const char *module = frame->is_inlined || strcmp(path, "[unknown]") == 0 ? "" : sw_last_component(path);
    bool is_high_address = digits == ADDRESS_DIGITS && sw_after(address, "ffff") && *path != '/';
    frame->named = (struct sw_parsed_frame){symbol, module, kind_of(path, module, is_high_address)};
    if (!*symbol && !*module) {
        address[digits] = '\0';
        frame->named.name = address;
    } else if (strcmp(symbol, "[unknown]") == 0) {
        frame->named.name = "";
    }
    return true;
}

static struct word word_at(char *from)
{
    char *text = sw_past_blanks(from);
    size_t length = strcspn(text, SW_BLANKS);
    return (struct word){text, length, (size_t)(text - from) + length};
}

static struct word word_after(struct word word)
{
    return word_at(word.text + word.length);
}

static bool is_made_of(struct word word, const char *characters)
{
    return word.length && strspn(word.text, characters) == word.length;
}

static bool is_address(struct word word)
{
    return word.width >= ADDRESS_WIDTH && word.length <= ADDRESS_DIGITS && is_made_of(word, SW_HEX_DIGITS);
}

static bool is_time(struct word word)
{
    size_t whole = strspn(word.text, SW_DIGITS);
    size_t fraction = whole && word.text[whole] == '.' ? strspn(word.text + whole + 1, SW_DIGITS) : 0;
    return fraction && whole + fraction + 2 == word.length && word.text[word.length - 1] == ':';
}

static bool is_event(struct word word)
{
    return word.length > 1 && word.text[word.length - 1] == ':' && !is_time(word);
}

static bool is_thread_id(struct word word)
{
    return is_made_of(word, SW_DIGITS "/-") && isdigit((unsigned char)word.text[word.length - 1]);
}

static bool is_cpu(struct word word)
{
    return *word.text == '[' && is_made_of(word, "[-" SW_DIGITS "]");
}

/* Reads the words before the time from the right, since the command may hold blanks and digits. */
static void parse_thread(struct word *words, size_t count, size_t min_id_width, struct sw_thread_id *thread)
{
    if (count > 1 && is_made_of(words[count - 1], "KUHGgMESp") &&
        (is_thread_id(words[count - 2]) || is_cpu(words[count - 2])))
        count--;
    if (count && is_cpu(words[count - 1]))
        count--;
    if (count && is_thread_id(words[count - 1]) && words[count - 1].width >= min_id_width) {
        struct word id = words[--count];
        const char *slash = memchr(id.text, '/', id.length);
        long tid = strtol(slash ? slash + 1 : id.text, NULL, 10);
        thread->tid = tid > 0 ? (uint32_t)tid : 0;
    }
    if (count) {
        words[count - 1].text[words[count - 1].length] = '\0';
        thread->name = words[0].text;
    }
}

/* The frame comes last, after a tracepoint's details or a data address. */
static void parse_details(struct word first, struct sw_perf_heading *heading)
{
    bool is_frame = is_made_of(first, SW_HEX_DIGITS) && (first.length >= 4 || sw_ends_with(first.text, ")"));
    char *frame = is_frame ? first.text : NULL;
    for (struct word word = first; word.length; word = word_after(word))
        if (is_address(word) &&
            (word.text == first.text || word.length < ADDRESS_DIGITS || word_after(word).length || !frame))
            frame = word.text;
    heading->has_frame = frame && sw_perf_parse_frame(frame, &heading->frame);
}

static void parse_from_period(struct word word, struct sw_perf_heading *heading)
{
    struct word next = word_after(word);
    if (is_made_of(word, SW_DIGITS) && word.length <= 20 &&
        (is_event(next) || (!is_address(word) && (!next.length || is_made_of(next, SW_HEX_DIGITS))))) {
        heading->has_period = true;
        heading->period = (double)strtoull(word.text, NULL, 10);
        word = next;
    }
    heading->is_bookkeeping = sw_after(word.text, "PERF_RECORD_") != NULL;
    if (is_event(word)) {
        next = word_after(word);
        word.text[word.length - 1] = '\0';
        heading->event = word.text;
        word = next;
    }
    parse_details(word, heading);
}

/* Without a time, the index of the word at which the period, the event or the frame begins. */
static size_t end_of_thread(const struct word *words, size_t count)
{
    size_t end = 0;
    while (end < count && !is_event(words[end]) && !is_address(words[end]) &&
           !sw_after(words[end].text, "PERF_RECORD_"))
        end++;
    bool has_period = end && is_made_of(words[end - 1], SW_DIGITS) &&
                      (words[end - 1].width >= PERIOD_WIDTH || (end > 2 && is_cpu(words[end - 2])));
    return end - has_period;
}

bool sw_perf_parse_heading(char *line, bool needs_time, struct sw_perf_heading *heading)
{
    *heading = (struct sw_perf_heading){.thread.name = "", .event = ""};
    struct word words[MAX_WORDS + 1];
    size_t count = 0;
    for (words[0] = word_at(line); count < MAX_WORDS && words[count].length && !is_time(words[count]);
         count++)
        words[count + 1] = word_after(words[count]);
    heading->has_time = is_time(words[count]);
    if (!heading->has_time && needs_time)
        return false;
    if (heading->has_time)
        heading->seconds = strtod(words[count].text, NULL);
    else
        count = end_of_thread(words, count);
    parse_from_period(heading->has_time ? word_after(words[count]) : words[count], heading);
    parse_thread(words, count, heading->has_time || *heading->event ? 0 : THREAD_WIDTH, &heading->thread);
    return true;
}

bool sw_perf_is_source_line(const char *line)
{
    if (!sw_after(line, "  ") || line[2] == ' ')
        return false;
    const char *end = line + strlen(line) - (sw_ends_with(line, " (inlined)") ? strlen(" (inlined)") : 0);
    bool is_offset = end[-1] == ']';
    const char *number = end - is_offset;
    while (number > line && (isxdigit((unsigned char)number[-1]) || number[-1] == '?'))
        number--;
    return number > line && number < end - is_offset && number[-1] == (is_offset ? '[' : ':');
}
