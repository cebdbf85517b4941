#include "hooks/next_image.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/arch/linking.h"
#include "agent/core/base/sandbox.h"
#include "agent/core/state/agent.h"
#include "agent/core/state/run.h"

#define PRELOAD "LD_PRELOAD="
#define SEPARATORS ": "

union head {
    Elf64_Ehdr elf;
    char bytes[1024];
};

/* A pid, since the child of vfork leaves the value behind in its parent. */
static __thread int dropping_pid;

static const char *own_path(void)
{
    struct dl_find_object own;
    return _dl_find_object(&sw_agent, &own) == 0 ? own.dlfo_link_map->l_name : "";
}

/* Where the list names the agent, and how long that name is. */
static const char *find_agent(const char *list, size_t *length)
{
    const char *path = own_path();
    for (; *(list += strspn(list, SEPARATORS)); list += *length) {
        *length = strcspn(list, SEPARATORS);
        const char *name = memchr(list, '/', *length) ? path : basename(path);
        if (strlen(name) == *length && strncmp(list, name, *length) == 0)
            return list;
    }
    return NULL;
}

/* Opens only an executable, regular file: opening anything else might block, or have an effect. */
static long open_program(int directory, const char *path)
{
    struct stat file = {0};
    if (SW_SYSCALL(newfstatat, directory, path, &file, 0) < 0 || !S_ISREG(file.st_mode) ||
        !(file.st_mode & 0111))
        return -1;
    return SW_SYSCALL(openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static long open_in_path(const char *name)
{
    const char *folders = sw_environment_value("PATH");
    char path[512];
    long fd = -1;
    for (folders = folders ? folders : "/bin:/usr/bin"; fd < 0 && folders;
         folders = *folders ? folders + 1 : NULL) {
        size_t length = strcspn(folders, ":");
        if (length + strlen(name) + 2 <= sizeof path) {
            stpcpy(mempcpy(mempcpy(path, folders, length), "/", length ? 1U : 0U), name);
            fd = open_program(AT_FDCWD, path);
        }
        folders += length;
    }
    return fd;
}

static bool has_other_loader(long fd, union head *head, size_t size)
{
    if (head->elf.e_ident[EI_CLASS] != ELFCLASS64 || head->elf.e_machine != SW_ELF_MACHINE)
        return true;
    Elf64_Phdr segment;
    for (size_t i = 0, at = head->elf.e_phoff; i < head->elf.e_phnum && at <= size - sizeof segment;
         i++, at += sizeof segment) {
        memcpy(&segment, head->bytes + at, sizeof segment);
        if (segment.p_type == PT_INTERP) {
            long length = SW_SYSCALL(pread64, fd, head->bytes,
                                     SW_MIN(segment.p_filesz, sizeof head->bytes - 1), segment.p_offset);
            head->bytes[length > 0 ? length : 0] = '\0';
            return strstr(head->bytes, "ld-musl");
        }
    }
    return false;
}

static bool is_foreign(struct sw_image image)
{
    union head head = {0};
    bool own_fd = image.path[0], foreign = false;
    long fd = !own_fd                                    ? image.directory
              : image.search && !strchr(image.path, '/') ? open_in_path(image.path)
                                                         : open_program(image.directory, image.path);
    for (int interpreters = 0; fd >= 0; interpreters++) {
        long size = SW_SYSCALL(pread64, fd, head.bytes, sizeof head.bytes - 1, 0);
        bool script = size > 2 && interpreters < 4 && strncmp(head.bytes, "#!", 2) == 0;
        if (size >= (long)sizeof head.elf && memcmp(head.elf.e_ident, ELFMAG, SELFMAG) == 0)
            foreign = has_other_loader(fd, &head, (size_t)size);
        if (own_fd)
            SW_SYSCALL(close, fd);
        if (!script)
            break;
        head.bytes[size] = '\0';
        char *interpreter = head.bytes + 2 + strspn(head.bytes + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        fd = open_program(AT_FDCWD, interpreter);
        own_fd = true;
    }
    return foreign;
}

static bool is_preload(const char *entry)
{
    size_t length;
    return strncmp(entry, PRELOAD, strlen(PRELOAD)) == 0 && find_agent(entry + strlen(PRELOAD), &length);
}

/* The filter that made the agent switch off may forbid the calls that looking at a program takes. */
static bool may_look(void)
{
    static const uint16_t calls[] = {SYS_access,     SYS_close,  SYS_getpid,
                                     SYS_newfstatat, SYS_openat, SYS_pread64};
    if (sw_vfork_child_is_sandboxed)
        return false;
    if (sw_agent.phase != SW_OFF)
        return sw_agent_on();
    for (size_t i = 0; i < SW_COUNT_OF(calls); i++)
        if (!sw_known_filters_allow(calls[i]))
            return false;
    return true;
}

void sw_drop_agent_at_exec(void)
{
    dropping_pid = (int)SW_SYSCALL(getpid);
}

size_t sw_room_to_drop_agent(struct sw_image image, char *const *environment)
{
    if (!environment || !image.path || !may_look())
        return 0;
    bool asked_to = dropping_pid && dropping_pid == SW_SYSCALL(getpid);
    size_t count = 0, text = 0;
    for (; environment[count]; count++)
        text += is_preload(environment[count]) ? strlen(environment[count]) + 1 : 0;
    if (!text || (!asked_to && sw_access(own_path(), R_OK) == 0 && !is_foreign(image)))
        return 0;
    sw_agent.tally->foreign += !asked_to;
    return count + 2 + text / sizeof(char *);
}

char *const *sw_environment_without_agent(char *const *environment, char **room)
{
    size_t count = 0, length;
    while (environment[count])
        count++;
    char *text = (char *)(room + count + 1), **next = room;
    for (; *environment; environment++) {
        const char *entry = *environment,
                   *ours = is_preload(entry) ? find_agent(entry + strlen(PRELOAD), &length) : NULL;
        const char *rest = ours ? ours + length + (ours[length] != '\0') : NULL;
        if (!ours) {
            *next++ = *environment;
        } else if (*rest || ours > entry + strlen(PRELOAD)) {
            *next++ = text;
            text = stpcpy(mempcpy(text, entry, (size_t)(ours - entry)), rest) + 1;
        }
    }
    *next = NULL;
    return room;
}
