#include "injector/privileges.h"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

bool sw_become_owner(const struct stat *file)
{
    if (geteuid() != 0 || file->st_uid == 0)
        return true;
    /* A change of user clears the parent-death signal. The new user must not read what was root's memory. */
    int death_signal = 0;
    prctl(PR_GET_PDEATHSIG, &death_signal);
    return setgroups(0, NULL) == 0 && setresgid(file->st_gid, file->st_gid, file->st_gid) == 0 &&
           setresuid(file->st_uid, file->st_uid, file->st_uid) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           prctl(PR_SET_PDEATHSIG, death_signal) == 0;
}
