#include "injector/actions/actions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "injector/actions/writer.h"

/* A fault in a hundred workers must not start a hundred debuggers. */
#define MAX_RUNNING 8U
#define MAX_UNDERWAY 256U
#define KILLING_MS 2000

static bool is_own(const struct sw_settings *settings, enum sw_incident_kind kind, int key)
{
    return settings->given[SW_PLAIN_SETTING_COUNT + (int)kind * SW_KIND_SETTING_COUNT + key];
}

/* An incident that an action provoked inherits nothing from [watch]: a command that asks for a capture would
 * never end, and a restart would be done twice. Nor does a crash inherit the signal, having no use for one.
 */
static struct sw_action_plan plan(void *context, const struct sw_reported_incident *incident, bool provoked)
{
    const struct sw_actions *actions = context;
    enum sw_incident_kind kind = incident->kind;
    const struct sw_kind_settings *settings = sw_settings_for(actions->settings, kind, incident->rule);
    if (actions->is_stopped || !sw_heeds(settings, incident->notice))
        return (struct sw_action_plan){0};
    bool runs = *settings->command && (!provoked || is_own(actions->settings, kind, SW_KIND_SETTING_command));
    bool signals =
        (!provoked && kind != SW_INCIDENT_CRASH) || is_own(actions->settings, kind, SW_KIND_SETTING_signal);
    return (struct sw_action_plan){runs ? settings->command : NULL, signals ? settings->signal : 0,
                                   settings->timeout, settings->cooldown};
}

static bool send_signal(const struct sw_action_job *job, struct sw_error *error)
{
    if (job->kind == SW_INCIDENT_CRASH) /* the process may still be dumping its core */
        return sw_fail(error, "the process had died");
    return sw_writer_signal(job->recording, job->pid, job->plan.signal, error);
}

static void conclude(struct sw_actions *actions, const struct sw_action_job *job,
                     const struct sw_command_result *result, bool interrupted)
{
    struct sw_error error;
    bool failed = job->plan.signal &&
                  !(interrupted ? sw_fail(&error, "selfwatch was interrupted") : send_signal(job, &error));
    if (result)
        sw_reporter_command_ended(actions->reporter, job->ticket, result);
    if (job->plan.signal)
        sw_reporter_signal_ended(actions->reporter, job->ticket, failed ? error.text : NULL);
    if (job->recording >= 0)
        close(job->recording);
    actions->has_results = true;
}

static struct sw_command_result not_started(const char *cause)
{
    struct sw_command_result result = {.end = SW_COMMAND_NOT_STARTED};
    sw_command_result_add_output(&result, cause, strlen(cause));
    return result;
}

static void each_text(struct sw_action_job *job, const char *(*change)(const char *))
{
    const char **texts[] = {&job->rule, &job->program, &job->summary, &job->name, &job->folder};
    for (size_t i = 0; i < SW_COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? change(*texts[i]) : NULL;
}

static const char *copy_text(const char *text)
{
    return sw_copy_text(text);
}

static const char *free_text(const char *text)
{
    free((char *)text);
    return NULL;
}

/* Returns whether the command has ended. `place` counts the older ones that have not. */
static bool advance(const struct sw_actions *actions, struct sw_action *action, size_t place,
                    bool interrupted, struct sw_command_result *result)
{
    if (action->supervisor.pid)
        return sw_supervisor_result(&action->supervisor, interrupted, result);
    if (interrupted) {
        *result = not_started("selfwatch was interrupted");
        return true;
    }
    int failure =
        place < MAX_RUNNING ? sw_supervisor_start(&action->supervisor, &action->job, actions->origin) : 0;
    if (failure)
        *result = not_started(strerror(-failure));
    return failure != 0;
}

static void advance_all(struct sw_actions *actions, bool interrupted)
{
    size_t kept = 0;
    SW_EACH(action, &actions->underway) {
        struct sw_command_result result;
        if (advance(actions, action, kept, interrupted, &result)) {
            conclude(actions, &action->job, &result, interrupted);
            each_text(&action->job, free_text);
        } else {
            actions->underway.items[kept++] = *action;
        }
    }
    actions->underway.count = kept;
}

static void start(void *context, const struct sw_action_job *job)
{
    struct sw_actions *actions = context;
    if (!job->plan.command) {
        conclude(actions, job, NULL, false);
    } else if (actions->underway.count >= MAX_UNDERWAY) {
        struct sw_command_result result = not_started("too many other commands were waiting");
        conclude(actions, job, &result, false);
    } else {
        struct sw_action *action = SW_PUSH(&actions->underway);
        action->job = *job;
        each_text(&action->job, copy_text);
        advance_all(actions, false);
    }
}

void sw_actions_attach(struct sw_actions *actions, struct sw_reporter *reporter, uint64_t since_ns)
{
    actions->reporter = reporter;
    sw_reporter_set_actor(reporter, &(struct sw_actor){actions, plan, start, since_ns});
}

void sw_actions_update(struct sw_actions *actions)
{
    advance_all(actions, false);
    actions->has_results = false;
    sw_reporter_update(actions->reporter);
    if (actions->has_results)
        sw_reporter_update(actions->reporter);
}

int64_t sw_actions_begin_waiting(struct sw_actions *actions)
{
    uint64_t longest_ns = 0;
    SW_EACH(action, &actions->underway) {
        action->is_awaited = true;
        longest_ns = MAX(longest_ns, action->job.plan.timeout_ns);
    }
    return (int64_t)(howmany(actions->underway.count, MAX_RUNNING) *
                     (longest_ns / SW_MILLISECOND_NS + KILLING_MS));
}

const char *sw_actions_awaited(const struct sw_actions *actions)
{
    return actions->underway.count && actions->underway.items->is_awaited ? actions->underway.items->job.name
                                                                          : NULL;
}

void sw_actions_interrupt(struct sw_actions *actions)
{
    SW_EACH(action, &actions->underway)
        if (action->supervisor.pid)
            sw_supervisor_interrupt(&action->supervisor);
    advance_all(actions, true);
}

void sw_actions_stop(struct sw_actions *actions)
{
    sw_actions_interrupt(actions);
    actions->is_stopped = true;
    free(actions->underway.items);
    actions->underway.items = NULL;
    actions->underway.capacity = 0;
}
