#include "injector/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "injector/inputs.h"

static const char *volatile unfinished_draft;

static void remove_draft_and_die(int number)
{
    if (unfinished_draft)
        unlink(unfinished_draft);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_at_signals(const char *draft)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
    unfinished_draft = draft;
    for (size_t i = 0; i < SW_COUNT_OF(endings); i++)
        if (signal(endings[i], remove_draft_and_die) == SIG_IGN)
            signal(endings[i], SIG_IGN);
}

static mode_t mode_of_a_new_file(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* Beside the file that `path` leads to, so that a link stays a link. `old` is NULL if there is none yet. */
static FILE *open_draft(struct sw_destination *destination, const char *path, const struct stat *old)
{
    destination->target = old ? realpath(path, NULL) : sw_copy_text(path);
    if (!destination->target || (old && access(path, W_OK) != 0))
        return NULL;
    const char *slash = strrchr(destination->target, '/');
    int folder_length = slash ? (int)(slash + 1 - destination->target) : 0;
    char *draft = sw_format("%.*s.unfinished.XXXXXX", folder_length, destination->target);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0) {
        free(draft);
        return NULL;
    }
    destination->draft = draft;
    remove_at_signals(draft);
    fchmod(fd, old ? old->st_mode & 0777 : mode_of_a_new_file());
    return fdopen(fd, "w");
}

static bool is_standard_output(const struct stat *status)
{
    struct stat ours;
    return fstat(STDOUT_FILENO, &ours) == 0 && ours.st_dev == status->st_dev && ours.st_ino == status->st_ino;
}

static void forget_draft(struct sw_destination *destination, bool remove)
{
    if (remove && destination->draft)
        unlink(destination->draft);
    unfinished_draft = NULL;
    free(destination->draft);
    free(destination->target);
}

bool sw_destination_is_input(const char *path, char *const *inputs, size_t count)
{
    struct stat in, out;
    if (!path || strcmp(path, "-") == 0 || stat(path, &out) != 0 || !S_ISREG(out.st_mode))
        return false;
    for (size_t i = 0; i < count; i++)
        if ((strcmp(inputs[i], "-") == 0 ? fstat(STDIN_FILENO, &in) : stat(inputs[i], &in)) == 0 &&
            in.st_dev == out.st_dev && in.st_ino == out.st_ino)
            return true;
    return false;
}

bool sw_destination_open(struct sw_destination *destination, const char *path, struct sw_error *error)
{
    *destination = (struct sw_destination){.stream = stdout, .label = "standard output"};
    signal(SIGXFSZ, SIG_IGN); /* the write then fails, and is reported */
    if (!path || strcmp(path, "-") == 0)
        return true;
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && is_standard_output(&old))
        return true;
    if (exists && S_ISREG(old.st_mode) && sw_is_recorded_input(path))
        return sw_fail(error, "%s is a recording, and is not overwritten; give -o another file", path);
    destination->label = path;
    destination->stream = exists && !S_ISREG(old.st_mode)
                              ? fopen(path, "we")
                              : open_draft(destination, path, exists ? &old : NULL);
    if (destination->stream)
        return true;
    sw_fail_errno(error, errno, "cannot write %s", path);
    forget_draft(destination, true);
    return false;
}

/* Returns 0 or -errno. */
static int close_stream(FILE *stream)
{
    int result = 0;
    if (ferror(stream)) { /* errno has lost the cause, so one more write brings it back */
        errno = EIO;
        fputc('\n', stream);
    }
    if (fflush(stream) != 0 || ferror(stream))
        result = -errno;
    if (stream != stdout && fclose(stream) != 0 && !result)
        result = -errno;
    return result;
}

bool sw_destination_close(struct sw_destination *destination, bool complete, struct sw_error *error)
{
    int number = close_stream(destination->stream);
    if (complete && !number && destination->draft && rename(destination->draft, destination->target) != 0)
        number = -errno;
    forget_draft(destination, !complete || number);
    return !number || sw_fail_errno(error, number, "cannot write %s", destination->label);
}
