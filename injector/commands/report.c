#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent/settings/named_rules.h"
#include "analyzers/base/clock.h"
#include "analyzers/base/text.h"
#include "analyzers/report/reporter.h"
#include "injector/actions/actions.h"
#include "injector/actions/fail_on.h"
#include "injector/commands.h"
#include "injector/configure/configuration.h"
#include "injector/say.h"

#define POLL_NS 250000000L
#define POLLS_FOR_THE_DIRECTORY 12 /* a program that was started a moment ago has yet to make it */
#define POLLS_FOR_AN_EXEC 4        /* between two recordings of one process, none is being written */

enum {
    FOLLOW,
    SUPPRESS,
    CONFIG,
    NO_SUPPRESS,
    SOURCES,
    FAIL_ON,
    MIN_SEVERITY,
    COMMAND,
    SIGNAL,
    TIMEOUT,
    COOLDOWN
};
static const struct sw_flag flags[] = {
    [FOLLOW] = {"--follow", 'f', NULL, "report as the recordings grow, until they end"},
    [SUPPRESS] = {"--suppress", 0, "PATTERNS",
                  "suppress these too; --KIND-suppress for one kind of incident"},
    [CONFIG] = {"--config", 'c', "FILE", "the ini file whose keys of these names also apply"},
    [NO_SUPPRESS] = {"--no-suppress", 0, NULL, "suppress nothing, whatever the run did"},
    [SOURCES] = {"--sources", 0, "yes|no", "no keeps source lines out of index.html"},
    [FAIL_ON] = {"--fail-on", 0, "KIND,...", "end with status 86 if such an incident has not levelled off"},
    [MIN_SEVERITY] = {"--min-severity", 0, "WORD",
                      "problem keeps --fail-on and actions from heeding notices"},
    [COMMAND] = {"--command", 0, "COMMAND",
                 "with --follow, run this on an incident; --KIND-command for one kind"},
    [SIGNAL] = {"--signal", 0, "SIGNAL", "and then send the process this; --KIND-signal for one kind"},
    [TIMEOUT] = {"--timeout", 0, "TIME", "how long the command may run; --KIND-timeout for one kind"},
    [COOLDOWN] = {"--cooldown", 0, "TIME", "the least time between two actions on one incident"},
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

/* SIGINT and SIGTERM wait for the next sleep, so that they cut no report short. */
static sigset_t block_endings(void)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    return ending;
}

/* Sleeps for one poll. */
static bool interrupted(void)
{
    sigset_t ending = block_endings();
    return sigtimedwait(&ending, NULL, &(struct timespec){0, POLL_NS}) > 0;
}

static void follow(struct sw_reporter *reporter, struct sw_actions *actions)
{
    block_endings();
    for (int still = 0;;) {
        sw_actions_update(actions);
        bool ended = sw_reporter_recording_count(reporter) && !sw_reporter_is_recording(reporter);
        still = ended ? still + 1 : 0;
        if (still == POLLS_FOR_AN_EXEC)
            sw_reporter_await_no_root_end(reporter);
        else if ((still > POLLS_FOR_AN_EXEC && !actions->underway.count) || interrupted())
            break;
    }
    sw_actions_stop(actions);
}

/* Returns 0 or -errno. */
static int await_recordings_folder(const char *directory, int polls)
{
    SW_AUTO_FREE char *folder = sw_format("%s/" SW_RECORDINGS_FOLDER, directory);
    int result;
    do
        result = access(folder, F_OK) == 0 ? 0 : -errno;
    while (result == -ENOENT && polls-- > 0 && !interrupted());
    return result;
}

static bool load_settings(struct sw_arguments arguments, struct sw_configuration *configuration,
                          struct sw_error *error)
{
    arguments.settings[SW_SETTING_watch_suppress] = arguments.flags[SUPPRESS];
    arguments.settings[SW_SETTING_watch_sources] = arguments.flags[SOURCES];
    arguments.settings[SW_SETTING_watch_fail_on] = arguments.flags[FAIL_ON];
    arguments.settings[SW_SETTING_watch_min_severity] = arguments.flags[MIN_SEVERITY];
    arguments.settings[SW_SETTING_watch_command] = arguments.flags[COMMAND];
    arguments.settings[SW_SETTING_watch_signal] = arguments.flags[SIGNAL];
    arguments.settings[SW_SETTING_watch_timeout] = arguments.flags[TIMEOUT];
    arguments.settings[SW_SETTING_watch_cooldown] = arguments.flags[COOLDOWN];
    arguments.ini_path = arguments.flags[CONFIG];
    if (!sw_configuration_load(&arguments, configuration, error))
        return false;
    for (int index = 0; index < SW_SETTING_LIMIT && !arguments.flags[FOLLOW]; index++) {
        const struct sw_setting_type *type = sw_setting_at(index).type;
        if (arguments.settings[index] && (type == &sw_type_COMMAND || type == &sw_type_SIGNAL))
            sw_say("warning: %s does nothing without --follow", sw_setting_name(index, SW_AS_FLAG).text);
    }
    return true;
}

static void apply_settings(struct sw_reporter *reporter, const struct sw_arguments *arguments,
                           const struct sw_settings *settings)
{
    sw_reporter_set_view(reporter, &arguments->view);
    if (!settings->watch_sources)
        sw_reporter_omit_sources(reporter);
    bool none = arguments->flags[NO_SUPPRESS];
    sw_reporter_suppress(reporter,
                         (struct sw_suppressions){none ? NULL : settings, .ignores_recorded = none});
}

static int report(const struct sw_arguments *arguments)
{
    static struct sw_configuration configuration;
    static struct sw_origin_state origin;
    const struct sw_settings *settings = &configuration.settings;
    const char *directory = arguments->operands[0];
    uint64_t began_ns = sw_clock_read_ns(CLOCK_REALTIME);
    struct sw_error error;
    if (!load_settings(*arguments, &configuration, &error))
        return sw_refuse_error(&error);
    struct sw_reporter *reporter = NULL;
    int result = await_recordings_folder(directory, arguments->flags[FOLLOW] ? POLLS_FOR_THE_DIRECTORY : 0);
    if (result || (result = sw_reporter_open(directory, on_line, NULL, &reporter)))
        return sw_refuse("cannot read %s/" SW_RECORDINGS_FOLDER ": %s; name the output directory of a run",
                         directory, strerror(-result));
    apply_settings(reporter, arguments, settings);
    struct sw_actions actions = {.settings = settings, .origin = &origin};
    if (arguments->flags[FOLLOW]) {
        sw_origin_take(&origin);
        sw_actions_attach(&actions, reporter, began_ns);
        follow(reporter, &actions);
    }
    int status = sw_reporter_finish(reporter) == 0 ? 0 : SW_EXIT_USAGE;
    int judged = settings->watch_fail_on ? sw_gate_status(sw_reporter_judge(reporter, settings)) : 0;
    sw_reporter_close(reporter);
    return judged ? judged : status;
}

const struct sw_command sw_command_report = {
    .name = "report",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .help = "Build the reports of a run again from its recordings, and print the summary",
    .flags = flags,
    .takes_key = "suppress,command,signal,timeout,cooldown,min_severity",
    .takes_view = true,
    .run = report,
};
