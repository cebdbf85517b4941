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
#define MAX_NAMESAKES 10000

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

/* Each of these returns 0 or an errno. */

static int make_dated(const char *parent, const char *program, struct sw_output *output)
{
    char date[32];
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", gmtime(&(time_t){time(NULL)}));
    char *stem =
        sw_format("%s%sselfwatch-%s-%s", parent, *parent ? "/" : "", sw_file_word(program).text, date);
    int error = EEXIST;
    for (int number = 1; error == EEXIST && number < MAX_NAMESAKES; number++) {
        if (number == 1)
            snprintf(output->shown, sizeof output->shown, "%s", stem);
        else
            snprintf(output->shown, sizeof output->shown, "%s-%d", stem, number);
        error = mkdir(output->shown, PRIVATE) == 0 ? 0 : errno;
    }
    free(stem);
    output->made_by_us = true;
    return error;
}

static int make_with_parents(struct sw_output *output)
{
    for (char *slash = output->shown; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(output->shown, PRIVATE);
        *slash = '/';
    }
    output->made_by_us = mkdir(output->shown, PRIVATE) == 0;
    return output->made_by_us || errno == EEXIST ? 0 : errno;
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
        return errno;
    int error = holds_reports(directory)                            ? EEXIST
                : mkdirat(directory, SW_RECORDINGS_FOLDER, PRIVATE) ? errno
                                                                    : 0;
    if (!error) {
        output->recordings =
            openat(directory, SW_RECORDINGS_FOLDER, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        error = output->recordings < 0 ? errno : 0;
    }
    close(directory);
    return error;
}

static int claim_dated(const char *parent, const char *program, struct sw_output *output)
{
    int error = make_dated(parent, program, output);
    return error ? error : claim(output);
}

static int claim_asked(const char *program, struct sw_output *output)
{
    int error = make_with_parents(output);
    if (error || (error = claim(output)) != EEXIST)
        return error;
    char *parent = sw_format("%s", output->shown);
    error = claim_dated(parent, program, output);
    if (!error)
        sw_say("%s holds an earlier run, so this one goes to %s", parent, output->shown);
    free(parent);
    return error;
}

static bool is_foreign_link(const char *path)
{
    struct stat entry;
    return lstat(path, &entry) == 0 && S_ISLNK(entry.st_mode) && entry.st_uid != geteuid() &&
           entry.st_uid != 0;
}

bool sw_output_make(const char *asked, const char *program, struct sw_output *output)
{
    *output = (struct sw_output){.recordings = -1};
    int length = snprintf(output->shown, sizeof output->shown, "%s", asked);
    while (length > 1 && output->shown[length - 1] == '/')
        output->shown[--length] = '\0';
    if (is_foreign_link(output->shown)) {
        sw_say("the output directory %s is a symbolic link of another user; choose another with -o", asked);
        return false;
    }
    int error = *asked ? claim_asked(program, output) : claim_dated("", program, output);
    if (error)
        sw_say("cannot make the output directory %s: %s; choose another with -o", output->shown,
               strerror(error));
    return !error;
}

void sw_output_discard(const struct sw_output *output)
{
    char *recordings = sw_format("%s/" SW_RECORDINGS_FOLDER, output->absolute);
    if (rmdir(recordings) == 0 && output->made_by_us)
        rmdir(output->absolute);
    free(recordings);
}
