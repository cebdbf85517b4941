/* How a reporter has its incidents acted on. The reporter decides when, and keeps the results; what is done
 * comes from the actor alone, and never from a recording. Without an actor nothing is done, and the results
 * of earlier actions stay in the reports. Context: tool. */
#pragma once
#include "analyzers/report/reporter.h"

struct sw_action_plan {
    const char *command; /* NULL for none */
    int signal;          /* 0 for none */
    uint64_t timeout_ns, cooldown_ns;
};

/* The texts are one safe line each, and last only for the call. */
struct sw_action_job {
    size_t ticket; /* for the results */
    struct sw_action_plan plan;
    enum sw_incident_kind kind;
    unsigned notice; /* enum sw_notice */
    uint32_t pid;    /* as the process knows it */
    const char *rule, *program, *summary;
    const char *name;   /* "001-cpu" */
    const char *folder; /* absolute and raw; NULL if the report could not be saved */
    int recording;      /* open, or -1; the actor closes it */
};

struct sw_actor {
    void *context;
    /* `provoked`: a capture that was asked for, or a death by an action's signal. */
    struct sw_action_plan (*plan)(void *context, const struct sw_reported_incident *incident, bool provoked);
    /* The report has been written. Each step of the plan owes a result, now or later, the command's first. */
    void (*start)(void *context, const struct sw_action_job *job);
    /* The wall clock; what was over by then is left alone, but for a missed death. 0 for the launcher. */
    uint64_t since_ns;
};

/* A missed death is one by the OOM killer that no launcher has announced and no command has run for, as when
 * it killed the reporter too. Of a run's processes that died so, it is the largest one's. As `since_ns`, for
 * a later launcher, this announces and acts on nothing else, and removes no files. */
#define SW_ONLY_MISSED_DEATH UINT64_MAX

/* Before the first update. */
void sw_reporter_set_actor(struct sw_reporter *reporter, const struct sw_actor *actor);

enum sw_command_end {
    SW_COMMAND_EXITED, /* `code` is the status */
    SW_COMMAND_KILLED, /* `code` is the signal */
    SW_COMMAND_TIMED_OUT,
    SW_COMMAND_INTERRUPTED,
    SW_COMMAND_NOT_STARTED, /* the output says why */
    SW_COMMAND_LOST,
};

#define SW_OUTPUT_KEPT 2048 /* bytes, at each end */

struct sw_command_result {
    enum sw_command_end end;
    int code;
    uint64_t duration_ns;
    uint64_t output_bytes; /* all that it wrote */
    /* The first bytes, and the last of the rest; the latter wrap around. */
    char head[SW_OUTPUT_KEPT], tail[SW_OUTPUT_KEPT];
};

void sw_command_result_add_output(struct sw_command_result *result, const char *bytes, size_t size);

/* Each says a line at once, and has the report written again by the next update. */
void sw_reporter_command_ended(struct sw_reporter *reporter, size_t ticket,
                               const struct sw_command_result *result);
/* `refusal` is why the signal was not sent, or NULL. */
void sw_reporter_signal_ended(struct sw_reporter *reporter, size_t ticket, const char *refusal);
