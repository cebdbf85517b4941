#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/base/text.h"
#include "analyzers/draw/flame.h"
#include "analyzers/formats/import/scan.h"
#include "injector/commands.h"
#include "injector/destination.h"
#include "injector/flame/gather.h"
#include "injector/say.h"

#define FORMAT_NAMES "folded, folded-diff, perf-script, gdb, jstack or heap"

enum { OUTPUT, TITLE, SUBTITLE, INVERTED, EVENT, UNIT, FROM_FORMAT, FORMAT, STRICT };
static const struct sw_flag flags[] = {
    [OUTPUT] = {"--output", 'o', "FILE", "write there; otherwise to standard output"},
    [TITLE] = {"--title", 0, "TEXT", "the graph's title"},
    [SUBTITLE] = {"--subtitle", 0, "TEXT", "the line under it; otherwise the inputs' names"},
    [INVERTED] = {"--inverted", 0, NULL, "merge the stacks from their innermost frames"},
    [EVENT] = {"--event", 0, "EVENT", "which profile of a recording, or event of perf script [cpu]"},
    [UNIT] = {"--unit", 0, "UNIT", "of folded stacks: ns, us, ms, s, bytes, or what they count [samples]"},
    [FROM_FORMAT] = {"--from-format", 0, "FORMAT", "read text as " FORMAT_NAMES},
    [FORMAT] = {"--format", 0, "svg|folded", "what to write [svg]"},
    [STRICT] = {"--strict", 0, NULL, "fail if any line cannot be read"},
    {0},
};

struct request {
    const char *const *flags;
    char *const *paths;
    size_t count;
    const char *output; /* NULL for standard output */
    bool is_folded, by_thread;
};

static bool is_standard(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* Returns 0, or the exit status after saying what is wrong. */
static int check(const struct request *request, bool has_operands)
{
    const char *const *given = request->flags;
    if (given[FORMAT] && !request->is_folded && strcmp(given[FORMAT], "svg") != 0)
        return sw_refuse("--format %s: give svg or folded; the format of an input is --from-format",
                         given[FORMAT]);
    if (given[FROM_FORMAT] && !sw_text_format_named(given[FROM_FORMAT]))
        return sw_refuse("--from-format %s: give " FORMAT_NAMES, given[FROM_FORMAT]);
    if (given[UNIT] && !*given[UNIT])
        return sw_refuse(
            "--unit names nothing; give ns, us, ms, s, bytes, or what is counted, such as calls");
    if (!has_operands && isatty(STDIN_FILENO))
        return sw_refuse("name an input, or pipe one in, as in: perf script | selfwatch flame -o flame.svg");
    if (!request->output && !request->is_folded && isatty(STDOUT_FILENO))
        return sw_refuse("will not write SVG to a terminal; give -o FILE, or redirect the output");
    if (sw_destination_is_input(request->output, request->paths, request->count))
        return sw_refuse("%s is an input; give -o another file", request->output);
    return 0;
}

/* What was left out is said in the graph too, since it travels without our messages. */
static char *subtitle_of(const struct request *request, const struct sw_gathering *gathering)
{
    struct sw_buffer text;
    FILE *out = sw_buffer_open(&text);
    if (request->flags[SUBTITLE])
        fputs(request->flags[SUBTITLE], out);
    else if (request->count > 1)
        fprintf(out, "%zu inputs, merged", request->count);
    else if (!is_standard(request->paths[0]))
        fputs(sw_ends_with(request->paths[0], "/") ? request->paths[0] : sw_last_component(request->paths[0]),
              out);
    if (gathering->unread_lines)
        fprintf(out, "%s%s unreadable line%s left out", ftell(out) ? "; " : "",
                sw_format_count((double)gathering->unread_lines).text, sw_plural(gathering->unread_lines));
    if (gathering->stackless_threads)
        fprintf(out, "%s%s thread%s without frames left out", ftell(out) ? "; " : "",
                sw_format_count((double)gathering->stackless_threads).text,
                sw_plural(gathering->stackless_threads));
    return sw_buffer_close(&text);
}

static void write_svg(FILE *out, const struct request *request, const struct sw_gathering *gathering)
{
    const struct sw_measure *measure = &gathering->measure;
    SW_AUTO_FREE char *title =
        measure->event ? sw_format("Flame graph: %s", measure->event) : sw_copy_text("Flame graph");
    SW_AUTO_FREE char *subtitle = subtitle_of(request, gathering);
    struct sw_flame flame = {.title = request->flags[TITLE] ? request->flags[TITLE] : title,
                             .subtitle = *subtitle ? subtitle : NULL,
                             .inverted = request->flags[INVERTED] != NULL,
                             .by_thread = request->by_thread};
    const struct sw_collection *collection = &gathering->collection;
    sw_flame_write_svg(out, gathering->is_differential ? &collection->before : NULL, &collection->profile,
                       &flame);
}

static int write_result(const struct request *request, const struct sw_gathering *gathering)
{
    struct sw_destination destination;
    struct sw_error error;
    if (!sw_destination_open(&destination, request->output, &error))
        return sw_refuse_error(&error);
    FILE *out = destination.stream;
    if (request->is_folded)
        sw_collection_write_folded(out, &gathering->collection, request->flags[INVERTED] != NULL,
                                   gathering->is_differential);
    else
        write_svg(out, request, gathering);
    return sw_destination_close(&destination, true, &error) ? 0 : sw_refuse_error(&error);
}

static int draw(const struct request *request, struct sw_gathering *gathering)
{
    struct sw_error error;
    if (!sw_gather(gathering, request->paths, request->count, &error))
        return sw_refuse_error(&error);
    size_t unread = gathering->unread_lines;
    if (unread && request->flags[STRICT])
        return sw_refuse("%zu line%s cannot be read, so with --strict nothing is written", unread,
                         sw_plural(unread));
    if (unread)
        sw_say("%zu unreadable line%s left out; the rest is used", unread, sw_plural(unread));
    if (request->by_thread && !gathering->collection.has_threads)
        sw_say("no input names its threads, so --by-thread does not apply");
    return write_result(request, gathering);
}

static int flame(const struct sw_arguments *arguments)
{
    char dash[] = "-";
    char *standard_input[] = {dash};
    const char *const *given = arguments->flags;
    struct request request = {.flags = given,
                              .paths = arguments->operand_count ? arguments->operands : standard_input,
                              .count = arguments->operand_count ? arguments->operand_count : 1,
                              .output = given[OUTPUT] && !is_standard(given[OUTPUT]) ? given[OUTPUT] : NULL,
                              .is_folded = given[FORMAT] && strcmp(given[FORMAT], "folded") == 0,
                              .by_thread = arguments->view.by_thread};
    int status = check(&request, arguments->operand_count > 0);
    if (status)
        return status;
    struct sw_view view = arguments->view;
    view.by_thread &= request.is_folded; /* a graph keeps threads apart from frames, so that it can switch */
    struct sw_gathering gathering = {.collection.view = &view,
                                     .format =
                                         given[FROM_FORMAT] ? sw_text_format_named(given[FROM_FORMAT]) : NULL,
                                     .event = given[EVENT],
                                     .unit = given[UNIT]};
    status = draw(&request, &gathering);
    sw_gathering_free(&gathering);
    return status;
}

static const char *choice(int flag, size_t index)
{
    const struct sw_text_format *format = flag == FROM_FORMAT ? sw_text_format_at(index) : NULL;
    return format ? format->name : NULL;
}

const struct sw_command sw_command_flame = {
    .name = "flame",
    .operands = "[INPUT...]",
    .max_operands = UINT_MAX,
    .help = "Draw a flame graph from recordings, folded stacks, or the text of perf script, gdb or jstack",
    .flags = flags,
    .takes_view = true,
    .choice = choice,
    .run = flame,
};
