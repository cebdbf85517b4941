#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/text.h"
#include "injector/commands.h"
#include "injector/events/printer.h"
#include "injector/say.h"

#define STYLE_NAMES "names, lines, addresses or none"
#define MAX_LOSSES 32
#define BIT(type) (1U << SELFWATCH_EVENT_##type)

enum { TYPE, FOLLOW, STACKS, DEBUG_DIR };
static const struct sw_flag flags[] = {
    [TYPE] = {"--type", 't', "TYPE,...", "only these types, such as sample, counters or io_call [all]"},
    [FOLLOW] = {"--follow", 'f', NULL, "go on as the recordings grow, until they end"},
    [STACKS] = {"--stacks", 0, "STYLE", STYLE_NAMES " [names]"},
    [DEBUG_DIR] = {"--debug-dir", 0, "DIR", "look for symbols anywhere under DIR, by build id"},
    {0},
};

static const char *const styles[] = {[SW_STACKS_NAMES] = "names",
                                     [SW_STACKS_LINES] = "lines",
                                     [SW_STACKS_ADDRESSES] = "addresses",
                                     [SW_STACKS_NONE] = "none"};

struct job {
    struct selfwatch_reader *reader;
    struct sw_printer printer;
    uint32_t asked_for, seen;                       /* bits of types */
    struct selfwatch_loss_event losses[MAX_LOSSES]; /* one of each kind */
};

static int on_event(const struct selfwatch_event *event, void *context)
{
    struct job *job = context;
    job->seen |= 1U << event->type;
    sw_print_event(&job->printer, event);
    return job->printer.out.error;
}

static int on_loss(const struct selfwatch_event *event, void *context)
{
    struct job *job = context;
    struct selfwatch_loss_event *known = job->losses;
    const struct selfwatch_loss_event *loss = event->loss;
    if (strcmp(loss->kind, "unread_files") == 0) {
        sw_say("%s: %s", event->process->path, loss->text);
        return 0;
    }
    size_t i = 0;
    while (i < MAX_LOSSES && known[i].kind && strcmp(known[i].kind, loss->kind) != 0)
        i++;
    if (i < MAX_LOSSES && !known[i].kind)
        known[i] = (struct selfwatch_loss_event){sw_copy_text(loss->kind), 0, sw_copy_text(loss->text)};
    return 0;
}

/* With nothing to write, only poll shows that whoever read the pipe has gone. */
static int on_idle(void *context)
{
    struct sw_lines_out *out = &((struct job *)context)->printer.out;
    struct pollfd output = {STDOUT_FILENO, 0, 0};
    sw_out_flush(out);
    if (!out->error && poll(&output, 1, 0) > 0)
        out->error = EPIPE;
    return out->error;
}

static void fail_unknown_type(const char *typed, struct sw_error *error)
{
    struct sw_nearest nearest = {.typed = typed};
    struct sw_buffer buffer;
    FILE *out = sw_buffer_open(&buffer);
    const char *name;
    for (enum selfwatch_event_type type = SELFWATCH_EVENT_PROCESS; (name = selfwatch_reader_type_name(type));
         type++) {
        fprintf(out, ", %s", name);
        sw_nearest_offer(&nearest, name);
    }
    SW_AUTO_FREE char *list = sw_buffer_close(&buffer);
    sw_fail(error, "--type: there is no type \"%s\"; did you mean %s?", typed, nearest.best.text);
    sw_fail_more(error, "the types are all, thread%s", list);
}

/* Returns 0 for a word that names none. */
static uint32_t types_called(const char *word, struct sw_error *error)
{
    uint32_t types = 0;
    const char *name;
    for (enum selfwatch_event_type type = SELFWATCH_EVENT_ALL; (name = selfwatch_reader_type_name(type));
         type++)
        if (strcmp(name, word) == 0 ||
            (strcmp(word, "thread") == 0 && strncmp(name, word, strlen(word)) == 0))
            types |= 1U << type;
    if (!types)
        fail_unknown_type(word, error);
    return types;
}

static bool choose_types(struct job *job, const char *list, struct sw_error *error)
{
    SW_AUTO_FREE char *words = sw_copy_text(list[strspn(list, ", ")] ? list : "all");
    char *rest = NULL;
    bool known = true;
    for (const char *word = strtok_r(words, ", ", &rest); known && word; word = strtok_r(NULL, ", ", &rest)) {
        uint32_t types = types_called(word, error);
        job->asked_for |= types;
        known = types != 0;
    }
    if (job->asked_for & BIT(ALL)) /* so that no event is printed twice */
        job->asked_for &= BIT(ALL) | BIT(CALL_ENTRY) | BIT(CALL_EXIT);
    return known;
}

static bool choose_style(struct job *job, const char *word, struct sw_error *error)
{
    for (job->printer.stacks = 0; job->printer.stacks < SW_COUNT_OF(styles); job->printer.stacks++)
        if (strcmp(styles[job->printer.stacks], word) == 0)
            return true;
    return sw_fail(error, "--stacks %s: give " STYLE_NAMES, word);
}

static bool is_folder(const char *path, struct sw_error *error)
{
    struct stat status;
    int number = stat(path, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return !number || sw_fail_errno(error, number, "--debug-dir %s", path);
}

static void say_what_is_missing(const struct job *job)
{
    static const struct {
        uint32_t type;
        const char *what, *event;
    } optional[] = {{BIT(IO_CALL), "I/O call", "io"},
                    {BIT(LOCK_WAIT), "lock wait", "lock"},
                    {BIT(CONTEXT_SWITCH), "context switch", "context-switches"}};
    for (size_t i = 0; i < MAX_LOSSES && job->losses[i].kind; i++)
        sw_say("%s %s", sw_format_count((double)selfwatch_reader_lost(job->reader, job->losses[i].kind)).text,
               job->losses[i].text);
    for (size_t i = 0; i < SW_COUNT_OF(optional); i++)
        if (job->asked_for & ~job->seen & optional[i].type)
            sw_say("no %s was recorded; they are with --profile %s", optional[i].what, optional[i].event);
}

static int stream(struct job *job, const struct sw_arguments *arguments)
{
    struct selfwatch_reader *reader = job->reader;
    for (enum selfwatch_event_type type = SELFWATCH_EVENT_ALL; selfwatch_reader_type_name(type); type++)
        if (job->asked_for >> type & 1)
            selfwatch_reader_on(reader, type, on_event, job);
    selfwatch_reader_on(reader, SELFWATCH_EVENT_LOSS, on_loss, job);
    if (arguments->flags[FOLLOW])
        selfwatch_reader_follow(reader, on_idle, job);
    if (arguments->flags[DEBUG_DIR])
        selfwatch_reader_add_debug_dir(reader, arguments->flags[DEBUG_DIR]);
    signal(SIGPIPE, SIG_IGN);
    int result = selfwatch_reader_process(reader);
    struct sw_lines_out *out = &job->printer.out;
    sw_out_flush(out);
    if (out->error == EPIPE)
        return 0;
    if (out->error)
        return sw_refuse("cannot write to standard output: %s", strerror(out->error));
    if (result < 0)
        return sw_refuse("%s%s", selfwatch_reader_error(reader),
                         result == SELFWATCH_READER_UNREADABLE
                             ? "; name the output directory of a run, or a .swr file"
                             : "");
    say_what_is_missing(job);
    return 0;
}

static int stream_events(const struct sw_arguments *arguments)
{
    static struct job job;
    const char *const *given = arguments->flags;
    struct sw_error error;
    if (!choose_types(&job, given[TYPE] ? given[TYPE] : "all", &error) ||
        !choose_style(&job, given[STACKS] ? given[STACKS] : "names", &error) ||
        (given[DEBUG_DIR] && !is_folder(given[DEBUG_DIR], &error)))
        return sw_refuse_error(&error);
    job.reader = selfwatch_reader_open(arguments->operands[0]);
    int status = stream(&job, arguments);
    selfwatch_reader_close(job.reader);
    return status;
}

static const char *choice(int flag, size_t index)
{
    if (flag == TYPE)
        return selfwatch_reader_type_name((enum selfwatch_event_type)index);
    return flag == STACKS && index < SW_COUNT_OF(styles) ? styles[index] : NULL;
}

const struct sw_command sw_command_events = {
    .name = "events",
    .operands = "INPUT",
    .min_operands = 1,
    .max_operands = 1,
    .help = "Stream the events of an output directory or a recording as JSON Lines",
    .flags = flags,
    .choice = choice,
    .run = stream_events,
};
