#include "injector/launch/output.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/abi/run.h"
#include "analyzers/base/text.h"
#include "injector/say.h"

#define PRIVATE 0700
#define MAX_SAME_NAMES 10000

struct sw_file_word sw_file_word(const char *program)
{
    const char *slash = strrchr(program, '/'), *name = slash ? slash + 1 : program;
    struct sw_file_word word = {0};
    for (size_t i = 0; name[i] && i < sizeof word.text - 1; i++) {
        bool harmless = isalnum((unsigned char)name[i]) || (i > 0 && strchr("+-.", name[i]));
        word.text[i] = (char)(harmless ? name[i] : '_');
    }
    return word;
}

/* The static functions that return int give 0 or -errno. */

static int make_dated(const char *parent, const char *program, struct sw_output *output)
{
    char date[32];
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", gmtime(&(time_t){time(NULL)}));
    SW_AUTO_FREE char *stem =
        sw_format("%s%sselfwatch-%s-%s", parent, *parent ? "/" : "", sw_file_word(program).text, date);
    int result = -EEXIST;
    for (int number = 1; result == -EEXIST && number < MAX_SAME_NAMES; number++) {
        if (number == 1)
            snprintf(output->shown, sizeof output->shown, "%s", stem);
        else
            snprintf(output->shown, sizeof output->shown, "%s-%d", stem, number);
        result = mkdir(output->shown, PRIVATE) == 0 ? 0 : -errno;
    }
    output->made_by_us = output->is_dated = true;
    return result;
}

static int make_with_parents(struct sw_output *output)
{
    for (char *slash = output->shown; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(output->shown, PRIVATE);
        *slash = '/';
    }
    output->made_by_us = mkdir(output->shown, PRIVATE) == 0;
    return output->made_by_us || errno == EEXIST ? 0 : -errno;
}

static bool holds_reports(int directory)
{
    static const char *const names[] = {"summary.json", "index.html", "incidents", "profile"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (faccessat(directory, names[i], F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            return true;
    return false;
}

/* Of two runs that start together, the one that makes recordings/ has the directory; the other gets EEXIST.
 */
static int claim(struct sw_output *output)
{
    int directory = realpath(output->shown, output->absolute)
                        ? open(output->absolute, O_PATH | O_DIRECTORY | O_CLOEXEC)
                        : -1;
    if (directory < 0)
        return -errno;
    int result = holds_reports(directory)                            ? -EEXIST
                 : mkdirat(directory, SW_RECORDINGS_FOLDER, PRIVATE) ? -errno
                                                                     : 0;
    if (!result) {
        output->recordings =
            openat(directory, SW_RECORDINGS_FOLDER, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        result = output->recordings < 0 ? -errno : 0;
    }
    close(directory);
    return result;
}

static int claim_dated(const char *parent, const char *program, struct sw_output *output)
{
    int result = make_dated(parent, program, output);
    return result ? result : claim(output);
}

static int claim_asked(const char *program, struct sw_output *output)
{
    int result = make_with_parents(output);
    if (result || (result = claim(output)) != -EEXIST)
        return result;
    SW_AUTO_FREE char *parent = sw_format("%s", output->shown);
    result = claim_dated(parent, program, output);
    if (!result)
        sw_say("%s holds an earlier run, so this one goes to %s", parent, output->shown);
    return result;
}

static bool is_foreign_link(const char *path)
{
    struct stat entry;
    return lstat(path, &entry) == 0 && S_ISLNK(entry.st_mode) && entry.st_uid != geteuid() &&
           entry.st_uid != 0;
}

bool sw_output_make(const char *asked, const char *program, struct sw_output *output, struct sw_error *error)
{
    *output = (struct sw_output){.recordings = -1};
    int length = snprintf(output->shown, sizeof output->shown, "%s", asked);
    while (length > 1 && output->shown[length - 1] == '/')
        output->shown[--length] = '\0';
    if (is_foreign_link(output->shown))
        return sw_fail(error,
                       "the output directory %s is a symbolic link of another user; choose another with -o",
                       asked);
    int result = *asked ? claim_asked(program, output) : claim_dated("", program, output);
    return result == 0 || sw_fail(error, "cannot make the output directory %s: %s; choose another with -o",
                                  output->shown, strerror(-result));
}

void sw_output_discard(const struct sw_output *output)
{
    SW_AUTO_FREE char *recordings = sw_format("%s/" SW_RECORDINGS_FOLDER, output->absolute);
    if (rmdir(recordings) == 0 && output->made_by_us)
        rmdir(output->absolute);
}
