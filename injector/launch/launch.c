#include "injector/launch/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "analyzers/base/proc.h"
#include "analyzers/base/text.h"
#include "injector/launch/agent_path.h"
#include "injector/launch/allocator.h"
#include "injector/launch/breakpoints.h"
#include "injector/launch/event_check.h"
#include "injector/launch/program.h"
#include "injector/launch/tally.h"
#include "injector/say.h"

static bool draw_digits(char digits[SW_RUN_ID_DIGITS + 1])
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        return false;
    snprintf(digits, SW_RUN_ID_DIGITS + 1, "%016" PRIx64, number);
    return true;
}

/* The agent's own default is lost on a program that defines __asan_default_options. Only a sanitized program
 * gets the variable, because scripts often set it just when it is unset. */
static void let_asan_come_second(void)
{
    const char *users = getenv("ASAN_OPTIONS");
    SW_AUTO_FREE char *options =
        sw_format("%s%sverify_asan_link_order=0", users ? users : "", users ? ":" : "");
    setenv("ASAN_OPTIONS", options, true);
}

static void check_program(struct sw_launch *launch)
{
    struct sw_program program;
    sw_program_inspect(launch->path, &program);
    launch->preloads = !program.obstacle || program.obstacle->preload_is_harmless;
    if (launch->preloads && program.loads_asan)
        let_asan_come_second();
    if (!program.obstacle)
        return;
    snprintf(launch->note, sizeof launch->note, "%.255s cannot be watched: %s %s", launch->words[0],
             strcmp(program.binary, launch->path) == 0 ? "it" : program.binary, program.obstacle->reason);
}

static bool allocator_fits(const struct sw_launch *launch, const struct sw_settings *settings,
                           struct sw_error *error)
{
    if (settings->watch_allocator != SW_ALLOCATOR_MIMALLOC)
        return true;
    struct sw_program program;
    sw_program_inspect(launch->path, &program);
    return sw_mimalloc_is_usable(&program, error) ||
           sw_fail(error, "cannot run %s on mimalloc: %s", launch->words[0], error->text);
}

static bool export_settings(const struct sw_settings *settings, struct sw_error *error)
{
    SW_AUTO_FREE char *preload = sw_agent_preload_list(error);
    if (!preload)
        return false;
    setenv("LD_PRELOAD", preload, true);
    for (int index = 0; index < SW_SETTING_LIMIT; index++)
        if (settings->given[index] && !sw_setting_is_for_actions(index))
            setenv(sw_setting_name(index, SW_AS_VARIABLE).text, sw_setting_value(settings, index).text, true);
    return true;
}

/* An action's command gets these variables back from sw_origin_enter. */
static void withhold_actions(const struct sw_settings *settings)
{
    for (int index = 0; index < SW_SETTING_LIMIT; index++)
        if (settings->given[index] && sw_setting_is_for_actions(index))
            unsetenv(sw_setting_name(index, SW_AS_VARIABLE).text);
}

static void hold_signals(struct sw_launch *launch)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &launch->signal_mask);
    sigaction(SIGCHLD, NULL, &launch->child_action);
}

bool sw_launch_prepare(struct sw_launch *launch, const struct sw_settings *settings, struct sw_error *error)
{
    launch->settings = settings;
    sw_origin_take(&launch->origin);
    if (!draw_digits(launch->id) || !draw_digits(launch->server.secret))
        return sw_fail_errno(error, errno, "cannot draw a name for the run");
    struct sw_settings possible = *settings;
    if (!allocator_fits(launch, settings, error) || !sw_keep_possible_events(&possible, error) ||
        !sw_breakpoints_prepare(launch->path, &possible, error))
        return false;
    check_program(launch);
    withhold_actions(settings);
    if ((launch->preloads && !export_settings(&possible, error)) ||
        !sw_output_make(settings->watch_output, launch->words[0], &launch->output, error))
        return false;
    if (*launch->note)
        sw_say("%s", launch->note);
    hold_signals(launch);
    launch->tally = sw_tally_create(launch->id);
    launch->server.listener = sw_recording_socket_listen(launch->id);
    launch->server.folder = launch->output.recordings;
    return true;
}

static void export_run(const struct sw_launch *launch)
{
    long filters = sw_own_status_number("Seccomp_filters");
    if (filters < 0) /* before Linux 5.9, only whether there are any */
        filters = sw_own_status_number("Seccomp") > 0;
    SW_AUTO_FREE char *run = sw_format("%d:%ld:%s:%s:%s", getpid(), filters, launch->id,
                                       launch->server.secret, launch->output.absolute);
    setenv(SW_RUN_VARIABLE, run, true);
}

int sw_launch_exec(const struct sw_launch *launch)
{
    if (launch->preloads)
        export_run(launch);
    if (launch->child_action.sa_handler == SIG_IGN)
        sigaction(SIGCHLD, &launch->child_action, NULL);
    sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
    execvp(launch->path, launch->words); /* it gives a script with no #! line to the shell */
    return -errno;
}

int sw_launch_abandon(const struct sw_launch *launch, int number)
{
    sw_tally_remove(launch->id);
    sw_output_discard(&launch->output);
    struct sw_error error;
    sw_program_fail(launch->words[0], number, &error);
    sw_say_error(&error);
    return sw_program_failure_status(&error);
}
