#include "injector/flame/faults.h"

#include <stdio.h>
#include <string.h>

#include "injector/say.h"

#define FAULTS_IN_FULL 20
#define MAX_RUN sizeof ", 18446744073709551615-18446744073709551615"

static void say_list(struct sw_fault_log *log)
{
    if (*log->list)
        sw_say("%s: more lines that cannot be read: %s", log->input, log->list);
    *log->list = '\0';
}

static void end_run(struct sw_fault_log *log)
{
    if (!log->first)
        return;
    if (strlen(log->list) + MAX_RUN > sizeof log->list)
        say_list(log);
    size_t used = strlen(log->list);
    used +=
        (size_t)snprintf(log->list + used, sizeof log->list - used, "%s%zu", used ? ", " : "", log->first);
    if (log->last > log->first)
        snprintf(log->list + used, sizeof log->list - used, "-%zu", log->last);
    log->first = 0;
}

void sw_fault_log_add(void *context, size_t line, const char *cause, const char *text)
{
    struct sw_fault_log *log = context;
    if (++log->count <= FAULTS_IN_FULL) {
        sw_say("%s: line %zu: %s%s%s", log->input, line, cause, *text ? ": " : "", text);
        return;
    }
    if (line != log->last + 1)
        end_run(log);
    log->first = log->first ? log->first : line;
    log->last = line;
}

void sw_fault_log_finish(struct sw_fault_log *log)
{
    end_run(log);
    say_list(log);
}
