#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/abi/glibc.h"
#include "agent/abi/ring.h"
#include "analyzers/base/proc.h"
#include "analyzers/base/text.h"
#include "injector/commands.h"
#include "injector/configure/configuration.h"
#include "injector/launch/agent_path.h"
#include "injector/launch/allocator.h"
#include "injector/launch/program.h"
#include "injector/launch/trial.h"
#include "injector/say.h"

#define MIN_SHARED_BYTES (4U << 20)
/* The next two limits are the agent's; a test checks that they agree. */
#define MIN_ADDRESS_SPACE ((rlim_t)48 << 20)
#define AMPLE_ADDRESS_SPACE ((rlim_t)2048 << 20)
#define DEBUG_FILES "/usr/lib/debug/.build-id"

enum verdict { FINE, LIMITED, BROKEN };

/* Frees `finding`. */
static enum verdict tell(enum verdict verdict, char *finding, const char *remedy)
{
    static const char *const labels[] = {[FINE] = "ok", [LIMITED] = "limited", [BROKEN] = "no"};
    printf("%-8s ", labels[verdict]);
    sw_text_write(stdout, finding, SW_TEXT_PLAIN);
    putchar('\n');
    if (verdict != FINE)
        printf("%-8s remedy: %s\n", "", remedy);
    free(finding);
    return verdict;
}

static enum verdict check_agent(void)
{
    struct sw_error error;
    SW_AUTO_FREE char *path = sw_agent_path(&error);
    if (!path)
        sw_say_error(&error);
    return tell(path ? FINE : BROKEN, sw_format("agent: %s", path ? path : "not found"),
                "build or install libselfwatch.so together with the tool");
}

static enum verdict check_trial(void)
{
    struct sw_error error;
    enum sw_trial outcome = sw_trial_run(&error);
    if (outcome == SW_TRIAL_RECORDED)
        return tell(FINE, sw_format("trial run: recorded"), NULL);
    if (outcome == SW_TRIAL_NOT_MADE)
        return tell(LIMITED, sw_format("trial run: not made: %s", error.text),
                    "mend that and ask again; TMPDIR names the directory for its recording");
    return tell(BROKEN, sw_format("trial run: %s", error.text),
                sw_own_status_number("Seccomp") > 0
                    ? "let the seccomp filter allow threads, timers and close_range, or raise ulimit -u"
                    : "raise ulimit -u, ulimit -v or the container's limit on processes");
}

static enum verdict check_library(const char *file, const char *consequence, const char *remedy)
{
    if (dlopen(file, RTLD_NOW | RTLD_LOCAL))
        return tell(FINE, sw_format("%s: loads", file), NULL);
    return tell(LIMITED, sw_format("%s: does not load, so %s: %s", file, consequence, dlerror()), remedy);
}

static enum verdict check_unwinder(void)
{
    return check_library("libunwind-x86_64.so.8", "stacks follow frame pointers only", "install libunwind8");
}

static enum verdict check_allocator(void)
{
    const char *file;
    struct sw_error error;
    if (sw_mimalloc_loads(&file, &error))
        return tell(FINE, sw_format("%s: loads", file), NULL);
    return tell(LIMITED,
                sw_format("%s: does not load, so --allocator mimalloc is refused: %s", file, error.text),
                SW_MIMALLOC_REMEDY);
}

static enum verdict check_address_space(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    if (limit.rlim_cur >= AMPLE_ADDRESS_SPACE)
        return tell(FINE, sw_format("address space: ample"), NULL);
    bool starts = limit.rlim_cur >= MIN_ADDRESS_SPACE;
    return tell(starts ? LIMITED : BROKEN,
                sw_format("address space: limited to %s, so the agent %s",
                          sw_format_size((double)limit.rlim_cur).text,
                          starts ? "records less and refuses --allocator mimalloc" : "stays off"),
                "raise ulimit -v");
}

/* The probes run in each watched process, and leave a note there if they fail. */
static enum verdict check_glibc(const struct sw_arguments *arguments)
{
    struct sw_configuration configuration;
    struct sw_error error;
    bool allowed = !sw_configuration_load(arguments, &configuration, &error) ||
                   configuration.settings.watch_glibc_internals;
    const char *version = gnu_get_libc_version();
    enum verdict verdict = FINE;
    for (enum sw_assumption_id id = 0; id < SW_ASSUMPTION_COUNT; id++) {
        const struct sw_assumption *row = sw_assumption_at(id);
        if (!allowed || !sw_assumption_covers(row, sw_glibc_release(version)))
            verdict =
                tell(LIMITED,
                     sw_format("glibc %s: the agent does not rely on its %s, so %s", version, row->subject,
                               row->loss),
                     allowed ? "use a release that docs/limits.md names" : "set watch.glibc_internals = yes");
    }
    return verdict == FINE
               ? tell(FINE,
                      sw_format("glibc %s: its internals are known, and are probed as each program starts",
                                version),
                      NULL)
               : verdict;
}

static enum verdict check_proc(void)
{
    bool readable = sw_own_status_number("Pid") > 0;
    return tell(readable ? FINE : LIMITED,
                sw_format("/proc: %s", readable ? "mounted" : "not mounted, so some counters are missing"),
                "mount /proc");
}

static enum verdict check_shared_memory(void)
{
    struct statvfs space;
    const char *remedy = "mount a larger tmpfs there; for a container, raise --shm-size";
    if (access(SW_SHM_DIRECTORY, W_OK) != 0 || statvfs(SW_SHM_DIRECTORY, &space) != 0)
        return tell(LIMITED,
                    sw_format(SW_SHM_DIRECTORY ": %s, so `selfwatch status` sees nothing", strerror(errno)),
                    remedy);
    double free_bytes = (double)space.f_bavail * (double)space.f_frsize;
    bool enough = free_bytes >= MIN_SHARED_BYTES || space.f_blocks == 0;
    return tell(enough ? FINE : LIMITED,
                sw_format(SW_SHM_DIRECTORY ": %s free%s", sw_format_size(free_bytes).text,
                          enough ? "" : ", so `selfwatch status` may miss processes"),
                remedy);
}

static enum verdict check_perf_events(void)
{
    static const char consequence[] = "so captures use thread CPU timers, which tick at the kernel's rate";
    /* A filter may answer the call by killing the caller. */
    if (sw_own_status_number("Seccomp") > 0)
        return tell(LIMITED, sw_format("perf events: not tried under a seccomp filter, %s", consequence),
                    "if the filter allows perf_event_open, pass --cpu-timer perf");
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    int descriptor = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return tell(LIMITED, sw_format("perf events: %s, %s", strerror(errno), consequence),
                    "sysctl kernel.perf_event_paranoid=2, or grant CAP_PERFMON");
    close(descriptor);
    return tell(FINE, sw_format("perf events: allowed"), NULL);
}

static enum verdict check_limits(void)
{
    static const struct {
        __rlimit_resource_t resource;
        rlim_t wanted;
        enum sw_unit unit;
        const char *name, *consequence, *remedy;
    } limits[] = {
        {RLIMIT_FSIZE, 256U << 20, SW_UNIT_BYTES, "file size", "recordings may lose records",
         "raise ulimit -f"},
        {RLIMIT_NOFILE, 64, SW_UNIT_COUNT, "open files", "some threads may go unsampled", "raise ulimit -n"},
        {RLIMIT_SIGPENDING, 256, SW_UNIT_COUNT, "pending signals", "some threads may get no CPU timer",
         "raise ulimit -i"},
    };
    enum verdict verdict = FINE;
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) == 0 && limit.rlim_cur < limits[i].wanted)
            verdict = tell(LIMITED,
                           sw_format("limit on %s: %s, so %s", limits[i].name,
                                     sw_format_value((double)limit.rlim_cur, limits[i].unit).text,
                                     limits[i].consequence),
                           limits[i].remedy);
    }
    return verdict == FINE ? tell(FINE, sw_format("resource limits: ample"), NULL) : verdict;
}

static enum verdict check_directory(void)
{
    bool writable = access(".", W_OK) == 0;
    return tell(writable ? FINE : LIMITED,
                sw_format("current directory: %s", writable ? "writable" : "the output cannot go here"),
                "name another with -o DIR");
}

static bool has_debug_file(const struct sw_program *program)
{
    if (!*program->build_id)
        return false;
    SW_AUTO_FREE char *path =
        sw_format(DEBUG_FILES "/%.2s/%s.debug", program->build_id, program->build_id + 2);
    return access(path, R_OK) == 0;
}

static enum verdict check_symbols(const struct sw_program *program)
{
    if (program->has_lines || has_debug_file(program))
        return tell(FINE, sw_format("symbols: functions, files and lines"), NULL);
    return tell(LIMITED,
                sw_format("symbols: %s, and " DEBUG_FILES " has no debug file for it",
                          program->has_symbols ? "it names functions but no files or lines"
                                               : "it is stripped, naming only the functions it exports"),
                "build it with -g and do not strip it, or install its -dbgsym package");
}

/* Neither answer is a limit on watching the program. */
static void tell_of_mimalloc(const struct sw_program *program)
{
    struct sw_error error;
    bool usable = sw_mimalloc_is_usable(program, &error);
    tell(FINE,
         sw_format("allocator: --allocator mimalloc %s%s", usable ? "can be used" : "would be refused, as ",
                   usable ? "" : error.text),
         NULL);
}

static enum verdict check_program(const char *path)
{
    struct sw_program program;
    sw_program_inspect(path, &program);
    if (program.obstacle)
        return tell(BROKEN,
                    sw_format("program: %s %s; it runs unwatched", program.binary, program.obstacle->reason),
                    program.obstacle->remedy);
    if (!program.is_elf)
        return tell(LIMITED, sw_format("program: %s cannot be read as an ELF program", program.binary),
                    "check that it is readable, and that a script's #! line names a program that exists");
    tell(FINE, sw_format("program: %s can be watched", program.binary), NULL);
    tell_of_mimalloc(&program);
    return check_symbols(&program);
}

static int doctor(const struct sw_arguments *arguments)
{
    static enum verdict (*const checks[])(void) = {
        check_agent,       check_unwinder,      check_allocator, check_proc,      check_shared_memory,
        check_perf_events, check_address_space, check_limits,    check_directory, check_trial};
    const char *name = arguments->operands[0];
    char path[PATH_MAX];
    struct sw_error error;
    if (name && !sw_program_find(name, path, &error)) {
        sw_say_error(&error);
        return sw_program_failure_status(&error);
    }
    bool broken = false;
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++)
        broken |= checks[i]() == BROKEN;
    check_glibc(arguments);
    if (name)
        broken |= check_program(path) == BROKEN;
    return broken ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct sw_command sw_command_doctor = {
    .name = "doctor",
    .operands = "[PROGRAM]",
    .max_operands = 1,
    .help = "Tell what will and will not work on this machine and this program, and the remedy",
    .run = doctor,
};
