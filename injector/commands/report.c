#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/report/reporter.h"
#include "analyzers/report/text.h"
#include "injector/commands.h"
#include "injector/configure/configuration.h"
#include "injector/say.h"

#define POLL_NS 250000000L
#define POLLS_FOR_THE_DIRECTORY 12 /* a program that was started a moment ago has yet to make it */
#define POLLS_FOR_AN_EXEC 4        /* between two recordings of one process, none is being written */

enum { FOLLOW, SUPPRESS, CONFIG, NO_SUPPRESS, SOURCES };
static const struct sw_flag flags[] = {
    [FOLLOW] = {"--follow", 'f', NULL, "report as the recordings grow, until they end"},
    [SUPPRESS] = {"--suppress", 0, "PATTERNS",
                  "suppress these too; --KIND-suppress for one kind of incident"},
    [CONFIG] = {"--config", 'c', "FILE", "the ini file whose suppress and sources keys also apply"},
    [NO_SUPPRESS] = {"--no-suppress", 0, NULL, "suppress nothing, whatever the run did"},
    [SOURCES] = {"--sources", 0, "yes|no", "no keeps source lines out of index.html"},
    {0},
};

static void on_line(void *context, enum sw_line_kind kind, const char *line)
{
    (void)context;
    if (kind == SW_LINE_WARNING) {
        sw_say_verbatim(line);
    } else {
        puts(line);
        fflush(stdout);
    }
}

/* Sleeps for one poll. SIGINT and SIGTERM wait until then, so that they cut no report short. */
static bool interrupted(void)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    return sigtimedwait(&ending, NULL, &(struct timespec){0, POLL_NS}) > 0;
}

static void follow(struct sw_reporter *reporter)
{
    for (int still = 0; still < POLLS_FOR_AN_EXEC && !interrupted();) {
        sw_reporter_update(reporter);
        bool ended = sw_reporter_recording_count(reporter) && !sw_reporter_is_recording(reporter);
        still = ended ? still + 1 : 0;
    }
}

/* Returns 0 or an errno. */
static int await_recordings_folder(const char *directory, int polls)
{
    char *folder = sw_format("%s/" SW_RECORDINGS_FOLDER, directory);
    int error;
    do
        error = access(folder, F_OK) == 0 ? 0 : errno;
    while (error == ENOENT && polls-- > 0 && !interrupted());
    free(folder);
    return error;
}

/* Returns false if the settings are wrong. */
static bool apply_settings(struct sw_reporter *reporter, struct sw_arguments arguments)
{
    struct sw_configuration configuration;
    arguments.settings[SW_SETTING_watch_suppress] = arguments.flags[SUPPRESS];
    arguments.settings[SW_SETTING_watch_sources] = arguments.flags[SOURCES];
    arguments.ini_path = arguments.flags[CONFIG];
    if (!sw_configuration_load(&arguments, &configuration))
        return false;
    if (!configuration.settings.watch_sources)
        sw_reporter_omit_sources(reporter);
    if (arguments.flags[NO_SUPPRESS]) {
        sw_reporter_ignore_recorded_patterns(reporter);
        return true;
    }
    for (enum sw_incident_kind kind = 0; kind < SW_INCIDENT_COUNT; kind++)
        sw_reporter_suppress(reporter, kind, configuration.settings.kinds[kind].suppress);
    return true;
}

static int report(const struct sw_arguments *arguments)
{
    const char *directory = arguments->operands[0];
    struct sw_reporter *reporter = NULL;
    int error = await_recordings_folder(directory, arguments->flags[FOLLOW] ? POLLS_FOR_THE_DIRECTORY : 0);
    if (error || (error = -sw_reporter_open(directory, on_line, NULL, &reporter)))
        return sw_refuse("cannot read %s/" SW_RECORDINGS_FOLDER ": %s; name the output directory of a run",
                         directory, strerror(error));
    sw_reporter_set_view(reporter, &arguments->view);
    bool ready = apply_settings(reporter, *arguments);
    if (ready && arguments->flags[FOLLOW])
        follow(reporter);
    int status = ready && sw_reporter_finish(reporter) == 0 ? 0 : SW_EXIT_USAGE;
    sw_reporter_close(reporter);
    return status;
}

const struct sw_command sw_command_report = {
    .name = "report",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .help = "Build the reports of a run again from its recordings, and print the summary",
    .flags = flags,
    .takes_key = "suppress",
    .takes_view = true,
    .run = report,
};
