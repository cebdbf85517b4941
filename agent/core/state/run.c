#include "agent/core/state/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/abi/kill_log.h"
#include "agent/abi/ring.h"
#include "agent/core/base/pages.h"
#include "agent/core/base/sandbox.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"

#define NO_ID "0000000000000000"

static struct sw_tally unshared_tally;

char *sw_environment_value(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

static bool take_digits(const char **text, char out[SW_RUN_ID_DIGITS + 1])
{
    if (strspn(*text, "0123456789abcdef") != SW_RUN_ID_DIGITS || (*text)[SW_RUN_ID_DIGITS] != ':')
        return false;
    memcpy(out, *text, SW_RUN_ID_DIGITS);
    *text += SW_RUN_ID_DIGITS + 1;
    return true;
}

static bool parse(const char *text, struct sw_run *run, bool *has_harsh_filter)
{
    run->root_pid = (int)sw_take_number(&text, 10);
    if (*text++ != ':')
        return false;
    run->filters = (unsigned)sw_take_number(&text, 10);
    *has_harsh_filter = *text == SW_RUN_HARSH_FILTER;
    if ((*text++ != ':' && !*has_harsh_filter) || !take_digits(&text, run->id) ||
        !take_digits(&text, run->secret))
        return false;
    return *text == '/' && sw_put_text(run->directory, sizeof run->directory, "%s", text);
}

static void map_tally(bool lock)
{
    char path[sizeof SW_SHM_DIRECTORY "/" SW_TALLY_PREFIX + SW_RUN_ID_DIGITS];
    sw_put_text(path, sizeof path, SW_SHM_DIRECTORY "/" SW_TALLY_PREFIX "%s", sw_agent.run.id);
    long fd = SW_SYSCALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    /* Someone else's file could be truncated under us, which would be a SIGBUS. */
    struct stat file = {0};
    SW_SYSCALL(newfstatat, fd, "", &file, AT_EMPTY_PATH);
    if (S_ISREG(file.st_mode) && file.st_size >= (off_t)sizeof(struct sw_tally) && !(file.st_mode & 077) &&
        (!lock || file.st_uid == 0 || file.st_uid == (uid_t)SW_SYSCALL(geteuid))) {
        bool has_log = file.st_size >= (off_t)sizeof(struct sw_tally_file);
        long mapped = SW_SYSCALL(mmap, NULL, has_log ? sizeof(struct sw_tally_file) : sizeof(struct sw_tally),
                                 PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (mapped > 0 && has_log)
            sw_agent.kills = &((struct sw_tally_file *)mapped)->kills;
        if (mapped > 0)
            sw_agent.tally = (struct sw_tally *)mapped;
        /* The reporter holds the lock only for a moment, to see whether anyone else does. */
        for (int naps = 0; lock && naps < 20 && SW_SYSCALL(flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
             naps++)
            sw_nap(100 * SW_MICROSECOND);
    }
    SW_SYSCALL(close, fd);
}

unsigned sw_run_join(void)
{
    struct sw_run *run = &sw_agent.run;
    const char *text = sw_environment_value(SW_RUN_VARIABLE);
    sw_agent.tally = &unshared_tally;
    bool has_harsh_filter = false;
    run->inherited = text && parse(text, run, &has_harsh_filter);
    unsigned filters = sw_seccomp_filters(run->inherited && has_harsh_filter);
    if (!run->inherited) {
        run->filters = filters;
        return filters;
    }
    if (filters > run->filters)
        sw_filter_remember_unknown();
    run->has_launcher = strcmp(run->id, NO_ID) != 0;
    if (run->has_launcher)
        map_tally(filters <= run->filters);
    return filters;
}

/* In UTC, since the C library's time zone code allocates, locks and remembers what it read. */
static void format_date(char *out, size_t size)
{
    uint64_t seconds = sw_clock(CLOCK_REALTIME) / SW_SECOND;
    unsigned day = (unsigned)(seconds / 86400), second = (unsigned)(seconds % 86400), year = 1970, month = 0;
    for (;;) {
        static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        unsigned length = days[month] + (unsigned)(month == 1 && leap);
        if (day < length)
            break;
        day -= length;
        month = (month + 1) % 12;
        year += month == 0;
    }
    sw_put_text(out, size, "%04u%02u%02u-%02u%02u%02u", year, month + 1, day + 1, second / 3600,
                second / 60 % 60, second % 60);
}

static void choose_directory(char out[PATH_MAX])
{
    const char *wanted = sw_agent.settings.watch_output;
    size_t used = 0;
    if (wanted[0] != '/' && SW_SYSCALL(getcwd, out, PATH_MAX - 1) > 0) {
        used = strlen(out);
        out[used++] = '/';
    }
    char program[64], date[32];
    sw_file_name_of(program, sizeof program, program_invocation_short_name);
    format_date(date, sizeof date);
    if (wanted[0])
        sw_put_text(out + used, PATH_MAX - used, "%s", wanted);
    else
        sw_put_text(out + used, PATH_MAX - used, "selfwatch-%s-%s", program, date);
}

void sw_run_begin(void)
{
    struct sw_run *run = &sw_agent.run;
    choose_directory(run->directory);

    size_t count = 0, room = PATH_MAX + 128;
    while (environ && environ[count])
        count++;
    char **entries = sw_pages_map((count + 2) * sizeof *entries + room);
    if (!entries)
        return;
    char *ours = (char *)(entries + count + 2);
    sw_put_text(ours, room, SW_RUN_VARIABLE "=%d:%u:" NO_ID ":" NO_ID ":%s", run->root_pid, run->filters,
                run->directory);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], ours, sizeof SW_RUN_VARIABLE) != 0)
            entries[kept++] = environ[i];
    entries[kept] = ours;
    environ = entries;
}

/* The count of filters in the environment, if it has one digit. */
static char *filters_digit(void)
{
    char *text = sw_environment_value(SW_RUN_VARIABLE);
    char *colon = text ? strchr(text, ':') : NULL;
    return colon && colon[1] >= '0' && colon[1] <= '9' && (colon[2] == ':' || colon[2] == SW_RUN_HARSH_FILTER)
               ? colon + 1
               : NULL;
}

void sw_run_refuse_filter(void)
{
    char *digit = filters_digit();
    if (digit)
        digit[1] = SW_RUN_HARSH_FILTER;
}

void sw_run_accept_filter(void)
{
    char *digit = filters_digit();
    /* Past nine filters there is no room to say so, and children stay unwatched. */
    if (digit && *digit < '9')
        ++*digit;
}
