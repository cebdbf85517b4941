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
#include "injector/say.h"

#define SEPARATORS " :"
#define SPECIAL_TO_THE_LOADER SEPARATORS "$"

char *sw_agent_path(void)
{
    char tool[PATH_MAX];
    if (!realpath("/proc/self/exe", tool) && !realpath((const char *)getauxval(AT_EXECFN), tool)) {
        sw_say("cannot find " SW_AGENT_NAME ": the tool's own path is unknown: %s", strerror(errno));
        return NULL;
    }
    const char *home = dirname(tool);
    static const char *const folders[] = {".", SW_AGENT_FOLDER, "../lib"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        char *candidate = sw_format("%s/%s/" SW_AGENT_NAME, home, folders[i]);
        char *path = access(candidate, R_OK) == 0 ? realpath(candidate, NULL) : NULL;
        free(candidate);
        if (path)
            return path;
    }
    sw_say("cannot find " SW_AGENT_NAME " in %s or in %s/" SW_AGENT_FOLDER, home, home);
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
    char *folder = sw_format("%s/selfwatch-%u-%08x", base, geteuid(), sw_checksum(0, agent, strlen(agent)));
    char *link = sw_format("%s/" SW_AGENT_NAME, folder);
    bool made = make_own_folder(folder) && (symlink(agent, link) == 0 || errno == EEXIST) &&
                link_points_to(link, agent);
    free(folder);
    if (made)
        return link;
    free(link);
    return NULL;
}

static char *preloadable_path(void)
{
    char *agent = sw_agent_path(), *link = NULL;
    if (!agent || !strpbrk(agent, SPECIAL_TO_THE_LOADER))
        return agent;
    const char *bases[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; !link && i < sizeof bases / sizeof *bases; i++)
        link = link_under(bases[i], agent);
    if (!link)
        sw_say("LD_PRELOAD cannot name %s, and no link to it could be made in /tmp; move it to a path "
               "without a space, colon or dollar sign",
               agent);
    free(agent);
    return link;
}

char *sw_users_preload_list(void)
{
    const char *users = getenv("LD_PRELOAD");
    char *list = sw_copy_text(""), *entries = sw_copy_text(users ? users : ""), *rest = entries;
    for (const char *entry; (entry = strsep(&rest, SEPARATORS));) {
        const char *slash = strrchr(entry, '/');
        if (!*entry || strcmp(slash ? slash + 1 : entry, SW_AGENT_NAME) == 0)
            continue;
        char *longer = sw_format("%s%s%s", list, *list ? ":" : "", entry);
        free(list);
        list = longer;
    }
    free(entries);
    return list;
}

/* Under another launcher, a second agent would count everything twice. */
char *sw_agent_preload_list(void)
{
    char *agent = preloadable_path(), *users = sw_users_preload_list();
    char *list = agent ? sw_format("%s%s%s", agent, *users ? ":" : "", users) : NULL;
    free(users);
    free(agent);
    return list;
}
