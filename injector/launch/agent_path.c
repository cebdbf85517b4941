#include "injector/launch/agent_path.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/abi/recording.h"
#include "analyzers/base/text.h"

#define SEPARATORS " :"
#define SPECIAL_TO_THE_LOADER SEPARATORS "$"

char *sw_agent_path(struct sw_error *error)
{
    char tool[PATH_MAX];
    if (!realpath("/proc/self/exe", tool) && !realpath((const char *)getauxval(AT_EXECFN), tool)) {
        sw_fail_errno(error, errno, "cannot find " SW_AGENT_NAME ": the tool's own path is unknown");
        return NULL;
    }
    const char *home = dirname(tool);
    static const char *const folders[] = {".", SW_AGENT_FOLDER, "../lib"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        SW_AUTO_FREE char *candidate = sw_format("%s/%s/" SW_AGENT_NAME, home, folders[i]);
        char *path = access(candidate, R_OK) == 0 ? realpath(candidate, NULL) : NULL;
        if (path)
            return path;
    }
    sw_fail(error, "cannot find " SW_AGENT_NAME " in %s or in %s/" SW_AGENT_FOLDER, home, home);
    return NULL;
}

/* Others may pass through, since the program may change its user and then exec. */
static bool make_own_folder(const char *path)
{
    struct stat found;
    if (mkdir(path, 0700) == 0)
        chmod(path, 0711);
    return lstat(path, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
           !(found.st_mode & (S_IWGRP | S_IWOTH));
}

static bool link_points_to(const char *link, const char *target)
{
    char resolved[PATH_MAX];
    return realpath(link, resolved) && strcmp(resolved, target) == 0;
}

/* The link stays, because a daemon may exec long after the launcher has gone; every run shares it. */
static char *link_under(const char *base, const char *agent)
{
    if (!base || base[0] != '/' || strpbrk(base, SPECIAL_TO_THE_LOADER))
        return NULL;
    SW_AUTO_FREE char *folder =
        sw_format("%s/selfwatch-%u-%08x", base, geteuid(), sw_checksum(0, agent, strlen(agent)));
    char *link = sw_format("%s/" SW_AGENT_NAME, folder);
    bool made = make_own_folder(folder) && (symlink(agent, link) == 0 || errno == EEXIST) &&
                link_points_to(link, agent);
    if (made)
        return link;
    free(link);
    return NULL;
}

static char *preloadable_path(struct sw_error *error)
{
    char *agent = sw_agent_path(error), *link = NULL;
    if (!agent || !strpbrk(agent, SPECIAL_TO_THE_LOADER))
        return agent;
    const char *bases[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; !link && i < sizeof bases / sizeof *bases; i++)
        link = link_under(bases[i], agent);
    if (!link)
        sw_fail(error,
                "LD_PRELOAD cannot name %s, and no link to it could be made in /tmp; move it to a path "
                "without a space, colon or dollar sign",
                agent);
    free(agent);
    return link;
}

char *sw_users_preload_list(void)
{
    const char *users = getenv("LD_PRELOAD");
    SW_AUTO_FREE char *entries = sw_copy_text(users ? users : "");
    char *rest = entries;
    struct sw_buffer list;
    FILE *out = sw_buffer_open(&list);
    for (const char *entry; (entry = strsep(&rest, SEPARATORS));) {
        const char *slash = strrchr(entry, '/');
        if (!*entry || strcmp(slash ? slash + 1 : entry, SW_AGENT_NAME) == 0)
            continue;
        fprintf(out, "%s%s", ftell(out) ? ":" : "", entry);
    }
    return sw_buffer_close(&list);
}

/* Under another launcher, a second agent would count everything twice. */
char *sw_agent_preload_list(struct sw_error *error)
{
    SW_AUTO_FREE char *agent = preloadable_path(error);
    SW_AUTO_FREE char *users = sw_users_preload_list();
    return agent ? sw_format("%s%s%s", agent, *users ? ":" : "", users) : NULL;
}
