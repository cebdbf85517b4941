#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/settings/quantity.h"
#include "agent/watch/inspect/host.h"
#include "agent/watch/inspect/unwind_probe.h"
#include "analyzers/base/memory.h"
#include "analyzers/report/reporter.h"
#include "injector/attach/recorder.h"
#include "injector/attach/target.h"
#include "injector/attach/threads.h"
#include "injector/commands.h"
#include "injector/configure/configuration.h"
#include "injector/launch/output.h"
#include "injector/say.h"

#define NEEDS_AGENT                                                                                 \
    "memory, I/O, contention, locks other than mutexes and where locks were taken need the agent: " \
    "start the program under selfwatch"

enum { OUTPUT, DURATION };
static const struct sw_flag flags[] = {
    [OUTPUT] = {"--output", 'o', "DIR", "where the reports go"},
    [DURATION] = {"--duration", 'd', "TIME", "how long to sample [5s]"},
    {0},
};

static void on_line(void *context, enum sw_line_kind kind, const char *line)
{
    (void)context, (void)kind;
    sw_say_verbatim(line);
}

/* Returns 0 or -errno. */
static int examine(const struct sw_output *output, const char *name, const char *program,
                   uint64_t duration_ns, bool with_sources)
{
    int fd = openat(output->recordings, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    sw_say("examining %s (pid %d) from outside; " NEEDS_AGENT, program, sw_target.pid);
    sw_recorder_begin(fd, program, with_sources ? 0 : SW_PROCESS_NO_SOURCES);
    sw_record_note(SW_NOTE_INFO, "examined from outside; " NEEDS_AGENT);
    sw_probe_load();
    sw_seen_threads threads = sw_sample_threads(duration_ns);
    if (threads.count) {
        sw_record_states(&threads);
        sw_record(SW_RECORD_END, 0, &(struct sw_end_head){.kind = SW_END_DETACHED}, NULL, 0);
    }
    return sw_recorder_end();
}

static int report(const char *directory, const struct sw_view *view)
{
    struct sw_reporter *reporter = NULL;
    int result = sw_reporter_open(directory, on_line, NULL, &reporter);
    if (result)
        return sw_refuse("cannot read %s: %s", directory, strerror(-result));
    sw_reporter_set_view(reporter, view);
    int status = sw_reporter_finish(reporter) == 0 ? 0 : SW_EXIT_USAGE;
    sw_reporter_close(reporter);
    return status;
}

static int attach(const struct sw_arguments *arguments)
{
    char *end, program[32];
    long pid = strtol(arguments->operands[0], &end, 10);
    if (*end || pid <= 0 || pid > INT_MAX)
        return sw_refuse("\"%s\" is not a pid", arguments->operands[0]);
    uint64_t duration_ns = 5 * SW_SECOND;
    const char *duration = arguments->flags[DURATION];
    if (duration && (sw_quantity_parse(&sw_durations, duration, &duration_ns) || !duration_ns))
        return sw_refuse("--duration \"%s\" is not a time such as 500ms or 10s", duration);
    struct sw_configuration configuration;
    struct sw_error error;
    if (!sw_configuration_load(arguments, &configuration, &error) || !sw_target_open((int)pid, &error))
        return sw_refuse_error(&error);
    long length = sw_proc_read_task((int)pid, "comm", program, sizeof program);
    program[length > 0 ? length - 1 : 0] = '\0';
    umask(077);
    struct sw_output output;
    if (!sw_output_make(arguments->flags[OUTPUT] ? arguments->flags[OUTPUT] : "", program, &output, &error))
        return sw_refuse_error(&error);
    SW_AUTO_FREE char *name = sw_format("%s-%ld" SW_RECORDING_SUFFIX, sw_file_word(program).text, pid);
    int result = examine(&output, name, program, duration_ns, configuration.settings.watch_sources);
    if (result)
        return sw_refuse("cannot write in %s: %s", output.shown, strerror(-result));
    return report(output.shown, &arguments->view);
}

const struct sw_command sw_command_attach = {
    .name = "attach",
    .operands = "PID",
    .min_operands = 1,
    .max_operands = 1,
    .help = "Profile a process that has no agent, dump its threads and find mutex deadlocks",
    .flags = flags,
    .takes_key = "sources",
    .takes_view = true,
    .run = attach,
};
