#include "injector/actions/fail_on.h"
#include "injector/commands.h"
#include "injector/launch/launch.h"
#include "injector/launch/program.h"
#include "injector/say.h"

enum { QUIET, IN_PLACE };
static const struct sw_flag flags[] = {
    [QUIET] = {"--quiet", 'q', NULL, "print no summary at the end"},
    [IN_PLACE] = {"--exec", 0, NULL, "let the program keep this process id, as under systemd"},
    {0},
};

static int run(const struct sw_arguments *arguments)
{
    static struct sw_launch launch; /* threads that outlast this call use it */
    static struct sw_configuration configuration;
    struct sw_error error;
    if (!sw_configuration_load(arguments, &configuration, &error))
        return sw_refuse_error(&error);
    if (configuration.settings.watch_fail_on && arguments->flags[IN_PLACE])
        return sw_refuse(
            "--fail-on cannot set the status of a program that takes selfwatch's place: drop --exec, "
            "or give --fail-on '' and afterwards run `selfwatch report DIR --fail-on KIND`");
    if (!sw_gate_is_sound(&configuration.settings, &error))
        return sw_refuse_error(&error);
    launch.words = arguments->operands;
    launch.last_word = arguments->operands[arguments->operand_count - 1];
    launch.view = arguments->view;
    launch.quiet = arguments->flags[QUIET] != NULL;
    if (!sw_program_find(launch.words[0], launch.path, &error)) {
        sw_say_error(&error);
        return sw_program_failure_status(&error);
    }
    if (!sw_launch_prepare(&launch, &configuration.settings, &error))
        return sw_refuse_error(&error);
    return arguments->flags[IN_PLACE] ? sw_launch_in_place(&launch) : sw_launch_as_child(&launch);
}

const struct sw_command sw_command_run = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGS...]",
    .min_operands = 1,
    .max_operands = UINT_MAX,
    .help = "Run a program, watched",
    .flags = flags,
    .takes_settings = true,
    .takes_view = true,
    .takes_program = true,
    .run = run,
};
