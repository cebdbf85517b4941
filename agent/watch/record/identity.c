#include "agent/watch/record/identity.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "agent/core/base/private_heap.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/watch/process/module_file.h"
#include "agent/watch/process/proc.h"
#include "agent/watch/record/writer.h"

static struct sw_process_head process;
static uint64_t began_ns;
static char program[256];
static char command[4096]; /* the arguments, as many as fit */
static size_t command_size;

/* Go's runtime exits and execs by system calls of its own. */
extern void sw_go_runtime(void) __asm__("crosscall2") __attribute__((weak));

static void take_down(uint32_t flags)
{
    flags |= sw_agent.settings.kinds[SW_INCIDENT_CRASH].enabled ? SW_PROCESS_BLACK_BOX : 0;
    flags |= sw_agent.settings.watch_sources ? 0 : SW_PROCESS_NO_SOURCES;
    flags |= sw_go_runtime ? SW_PROCESS_LEAVES_SILENTLY : 0;
    process = (struct sw_process_head){
        .pid = (uint32_t)sw_agent.pid,
        .parent_pid = (uint32_t)SW_SYSCALL(getppid),
        .uid = (uint32_t)SW_SYSCALL(geteuid),
        .flags = flags,
        .realtime_ns = sw_clock(CLOCK_REALTIME),
        .interval_ns = sw_agent.settings.watch_interval,
    };
    began_ns = sw_now();
    sw_agent.tally->images++;
}

void sw_identity_init(char **arguments)
{
    const char *name =
        arguments && arguments[0] && arguments[0][0] ? arguments[0] : (const char *)getauxval(AT_EXECFN);
    sw_put_text(program, sizeof program, "%s", name ? basename(name) : "");
    for (; arguments && *arguments && command_size < sizeof command; arguments++) {
        sw_put_text(command + command_size, sizeof command - command_size, "%s", *arguments);
        command_size += strlen(command + command_size) + 1;
    }
    take_down(sw_agent.pid == sw_agent.run.root_pid ? SW_PROCESS_ROOT : 0);
    sw_agent.run.first_uid = process.uid;
}

void sw_identity_forked(void)
{
    take_down(SW_PROCESS_FORKED);
}

const char *sw_program_name(void)
{
    return program;
}

const struct sw_process_head *sw_process(void)
{
    return &process;
}

uint64_t sw_process_began_ns(void)
{
    return began_ns;
}

static void write_patterns(void)
{
    for (uint32_t kind = 0; kind < SW_INCIDENT_COUNT; kind++) {
        const char *patterns = sw_agent.settings.kinds[kind].suppress;
        if (*patterns)
            sw_write_record(SW_RECORD_SUPPRESS, 0, &(struct sw_suppress_head){.kind = kind}, patterns,
                            strlen(patterns) + 1);
    }
}

void sw_identity_write(void)
{
    struct utsname system = {0};
    SW_SYSCALL(uname, &system);
    char *text = sw_allocate(sizeof program + PATH_MAX + sizeof system.nodename + command_size);
    if (!text)
        return;
    char *end = stpcpy(text, program) + 1;
    sw_executable_path(end);
    end = stpcpy(end + strlen(end) + 1, system.nodename) + 1;
    end = mempcpy(end, command, command_size);
    process.start_ticks = sw_proc_start_ticks();
    sw_write_record_at(began_ns, SW_RECORD_PROCESS, 0, &process, text, (size_t)(end - text));
    sw_release(text);
    write_patterns();
}
