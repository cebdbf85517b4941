#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/abi/run.h"
#include "analyzers/report/comparison.h"
#include "analyzers/report/heap_series.h"
#include "analyzers/report/text.h"
#include "injector/commands.h"
#include "injector/say.h"

#define MAX_TEXT_BYTES (1U << 30)

/* A function with an `out` writes the input's text there, and returns NULL, or why not, to free. */

static char *copy_file(const char *path, FILE *out)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return sw_copy_text(strerror(errno));
    char buffer[65536];
    size_t total = 0;
    for (size_t got = 0; total <= MAX_TEXT_BYTES && (got = fread(buffer, 1, sizeof buffer, in));
         total += got) {
        fwrite(buffer, 1, got, out);
        if (memmem(buffer, got, "\0\0\0", 4)) /* not even UTF-16, so it will be refused */
            break;
    }
    const char *fault = ferror(in)               ? strerror(errno)
                        : total > MAX_TEXT_BYTES ? "it is larger than 1 GiB"
                                                 : NULL;
    fclose(in);
    return fault ? sw_copy_text(fault) : NULL;
}

static char *last_snapshot(const struct sw_recording *recording, FILE *out)
{
    if (!recording || !recording->heap.head)
        return sw_copy_text(recording && recording->status.refusal[0]
                                ? recording->status.refusal
                                : "it has no recording with a heap snapshot");
    if (recording->status.damaged_bytes || recording->status.cut_bytes)
        sw_say("%s is damaged; its last whole snapshot is used", recording->path);
    struct sw_tracer tracer = {.symbols = sw_symbols_new(NULL, 0)};
    sw_heap_write_last(out, &tracer, recording);
    sw_symbols_free(tracer.symbols);
    sw_tracer_free(&tracer);
    return NULL;
}

static struct sw_recording *load(const char *path)
{
    struct sw_recording *recording = sw_recording_open(path);
    sw_recording_update(recording);
    return recording;
}

static char *snapshot_of_run(const char *directory, FILE *out)
{
    char *recordings = sw_format("%s/" SW_RECORDINGS_FOLDER, directory);
    DIR *folder = opendir(recordings);
    struct sw_recording *best = NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *path = sw_format("%s/%s", recordings, entry->d_name);
        struct sw_recording *other = load(path);
        bool better =
            other->heap.head && (!best || sw_speaks_for_run(&other->process.head, &best->process.head));
        sw_recording_close(better ? best : other);
        best = better ? other : best;
        free(path);
    }
    char *fault = last_snapshot(best, out);
    sw_recording_close(best);
    if (folder)
        closedir(folder);
    free(recordings);
    return fault;
}

static char *text_of(const char *path, FILE *out)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return sw_copy_text(strerror(errno));
    if (S_ISDIR(status.st_mode))
        return snapshot_of_run(path, out);
    const char *suffix = strrchr(path, '.');
    struct sw_recording *recording = S_ISREG(status.st_mode) ? load(path) : NULL;
    bool is_recording =
        recording && (recording->status.records || (suffix && strcmp(suffix, SW_RECORDING_SUFFIX) == 0));
    char *fault = is_recording ? last_snapshot(recording, out) : copy_file(path, out);
    sw_recording_close(recording);
    return fault;
}

static bool read_input(const char *path, struct sw_text_profile *profile)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&text, &size);
    char *fault = text_of(path, out);
    fclose(out);
    if (!fault)
        fault = sw_text_profile_read(profile, text, size);
    bool good = !fault;
    if (fault)
        sw_say("cannot compare %s: %s", path, fault);
    free(fault);
    free(text);
    return good;
}

static int diff(const struct sw_arguments *arguments)
{
    char **paths = arguments->operands;
    struct sw_text_profile old = {0};
    struct sw_text_profile new = {0};
    int status = read_input(paths[0], &old) && read_input(paths[1], &new) ? 0 : SW_EXIT_USAGE;
    if (status == 0 && old.is_heap != new.is_heap)
        status = sw_refuse("%s is a heap snapshot and %s is a folded profile; name two of one sort",
                           paths[new.is_heap], paths[old.is_heap]);
    if (status == 0)
        sw_write_comparison(stdout, &old, &new);
    if (fflush(stdout) != 0)
        status = sw_refuse("cannot write the comparison: %s", strerror(errno));
    sw_text_profile_free(&old);
    sw_text_profile_free(&new);
    return status;
}

const struct sw_command sw_command_diff = {
    .name = "diff",
    .operands = "OLD NEW",
    .least_operands = 2,
    .most_operands = 2,
    .help =
        "Compare two heap snapshots (.heap files, recordings or output directories) or two folded profiles",
    .run = diff,
};
