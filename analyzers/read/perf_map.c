#include "analyzers/read/perf_map.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyzers/base/clock.h"
#include "analyzers/base/files.h"
#include "analyzers/base/proc.h"
#include "analyzers/read/elf/demangle.h"

#define MAX_MAP_BYTES (256 << 20)
/* A crafted map must not make every line visit every address. */
#define MAX_VISITS 50000000U
/* File times and start times come from coarse clocks. */
#define COARSE_NS 20000000ULL

static int by_address(const void *left, const void *right)
{
    return SW_COMPARE(((const struct sw_generated_name *)left)->address,
                      ((const struct sw_generated_name *)right)->address);
}

sw_generated_names sw_generated_addresses(const struct sw_recording *recording)
{
    sw_generated_names names = {0};
    struct sw_map seen = {0};
    SW_EACH(stack, &recording->stacks)
        for (size_t i = 0; i < stack->depth; i++)
            if (SW_FRAME_MODULE(stack->frames[i]) == SW_MODULE_NONE &&
                (*sw_map_at(&seen, stack->frames[i]))++ == 0)
                SW_PUSH(&names)->address = stack->frames[i];
    sw_map_free(&seen);
    sw_generated_sort(&names);
    return names;
}

void sw_generated_sort(sw_generated_names *names)
{
    SW_SORT(names, by_address);
}

void sw_generated_free(sw_generated_names *names)
{
    SW_EACH(name, names)
        free(name->name);
    free(names->items);
}

static size_t count_below(const sw_generated_names *names, uint64_t address)
{
    size_t below = 0;
    for (size_t step = names->count; step > 0; step /= 2)
        while (below + step <= names->count && names->items[below + step - 1].address < address)
            below += step;
    return below;
}

static bool take_number(char **text, uint64_t *number)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

/* Returns how many addresses the line covers. */
static size_t take_line(sw_generated_names *names, char *line)
{
    uint64_t start = 0;
    uint64_t size = 0;
    if (!take_number(&line, &start) || !take_number(&line, &size) || !*line)
        return 0;
    line[strnlen(line, SW_NAME_MAX)] = '\0';
    size_t first = count_below(names, start);
    size_t at = first;
    for (; at < names->count && names->items[at].address - start < size; at++) {
        struct sw_generated_name *held = &names->items[at];
        if (!held->name)
            held->name = sw_copy_text(line);
        else if (!held->ambiguous)
            held->ambiguous = strcmp(held->name, line) != 0;
    }
    return at - first;
}

bool sw_perf_map_read(int fd, sw_generated_names *names)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_size > MAX_MAP_BYTES)
        return false;
    char *text = sw_alloc((size_t)status.st_size + 1, 1);
    ssize_t size = pread(fd, text, (size_t)status.st_size, 0);
    size_t visits = 0;
    /* A last line with no newline is still being written. */
    for (char *line = text, *end;
         size > 0 && visits <= MAX_VISITS && (end = memchr(line, '\n', (size_t)(text + size - line)));
         line = end + 1) {
        *end = '\0';
        visits += take_line(names, line);
    }
    free(text);
    return size >= 0 && visits <= MAX_VISITS;
}

void sw_perf_map_write(FILE *out, const sw_generated_names *names)
{
    SW_EACH(name, names)
        if (name->name && !name->ambiguous)
            fprintf(out, "%" PRIx64 " 1 %s\n", name->address, name->name);
}

/* By the wall clock; 0 if there is no such process. */
static uint64_t start_of(uint32_t pid)
{
    struct sw_process_stat stat;
    if (!sw_process_stat((pid_t)pid, &stat))
        return 0;
    uint64_t boot_ns = sw_clock_read_ns(CLOCK_REALTIME) - sw_clock_read_ns(CLOCK_BOOTTIME);
    return boot_ns + stat.start_ticks * (SW_SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK));
}

static bool runs_recorded_program(const struct sw_process *process)
{
    SW_AUTO_FREE char *link = sw_format("/proc/%u/exe", process->head.pid);
    char target[4096] = "";
    return readlink(link, target, sizeof target - 1) > 0 && strcmp(target, process->executable) == 0;
}

/* Anyone can write to /tmp, so no link is followed there. */
static int open_under(const char *root, const struct sw_process *process, uint64_t from_ns, uint64_t to_ns)
{
    char path[96];
    snprintf(path, sizeof path, "%s/tmp/perf-%u.map", root, process->head.pid);
    struct stat named, opened;
    if (lstat(path, &named) != 0 || !S_ISREG(named.st_mode))
        return -1;
    int fd = sw_open_regular(path);
    if (fd < 0)
        return -1;
    if (fstat(fd, &opened) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino &&
        opened.st_nlink == 1 && opened.st_uid == process->head.uid &&
        sw_timespec_ns(opened.st_mtim) + COARSE_NS >= from_ns && sw_timespec_ns(opened.st_mtim) <= to_ns)
        return fd;
    close(fd);
    return -1;
}

int sw_perf_map_open(const struct sw_recording *recording)
{
    const struct sw_process *process = &recording->process;
    char host[256] = "";
    char root[32];
    snprintf(root, sizeof root, "/proc/%u/root", process->head.pid);
    uint64_t recorded_ns = sw_recording_realtime(recording, process->started_ns);
    uint64_t started_ns = start_of(process->head.pid);
    if (started_ns && started_ns <= recorded_ns + COARSE_NS && runs_recorded_program(process))
        return open_under(root, process, started_ns, UINT64_MAX);
    if (!recording->finished || gethostname(host, sizeof host - 1) != 0 || strcmp(host, process->host) != 0)
        return -1;
    /* The process has ended. A map written much later is that of another process with its id. */
    uint64_t ended_ns = sw_recording_realtime(recording, recording->last_ns);
    return open_under("", process, recorded_ns, ended_ns + process->head.interval_ns + SW_SECOND_NS);
}

int sw_perf_map_find(const struct sw_recording *recording)
{
    int map = recording->finished ? -1 : sw_perf_map_open(recording);
    if (map >= 0)
        return map;
    struct stat status;
    char *saved = sw_format("%s" SW_NAMES_SUFFIX, recording->path);
    if (lstat(saved, &status) == 0 && S_ISREG(status.st_mode))
        map = sw_open_regular(saved);
    free(saved);
    return map < 0 ? sw_perf_map_open(recording) : map;
}
