#include "injector/launch/earlier_runs.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/files.h"
#include "analyzers/base/output.h"
#include "analyzers/base/text.h"

#define MARK ".reporter"

static int lock_mark(int recordings, int flags)
{
    int mark = openat(recordings, MARK, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0600);
    if (mark < 0 || flock(mark, LOCK_EX | LOCK_NB) == 0)
        return mark;
    close(mark);
    return -1;
}

int sw_mark_run(int recordings)
{
    int mark = lock_mark(recordings, O_CREAT);
    struct stat file;
    if (mark >= 0 && fstat(mark, &file) == 0)
        dprintf(mark, "%ju\n", (uintmax_t)file.st_ino);
    return mark;
}

/* A mark holds its own inode number, which a copy does not keep. */
static bool is_original(int mark)
{
    struct stat file;
    char text[32] = "";
    return fstat(mark, &file) == 0 && pread(mark, text, sizeof text - 1, 0) > 0 &&
           strtoull(text, NULL, 10) == file.st_ino;
}

void sw_unmark_run(int recordings)
{
    unlinkat(recordings, MARK, 0);
}

static void take_if_abandoned(struct sw_earlier_runs *runs, const char *directory,
                              const struct sw_launch *launch, sw_line_callback *say, void *context)
{
    SW_AUTO_FREE char *path = sw_format("%s/" SW_RECORDINGS_FOLDER, directory);
    int recordings = runs->count < SW_MAX_EARLIER_RUNS ? sw_folder_open(AT_FDCWD, path) : -1;
    if (recordings < 0)
        return;
    /* Another user's run, or a copy of one from elsewhere, must not set off this user's command. */
    struct stat folder;
    int mark = fstat(recordings, &folder) == 0 && folder.st_uid == geteuid() ? lock_mark(recordings, 0) : -1;
    struct sw_reporter *reporter;
    if (mark < 0 || !is_original(mark) || sw_reporter_open(directory, say, context, &reporter) != 0) {
        if (mark >= 0)
            close(mark);
        close(recordings);
        return;
    }
    struct sw_earlier_run *run = &runs->items[runs->count++];
    *run =
        (struct sw_earlier_run){{.settings = launch->settings, .origin = &launch->origin}, recordings, mark};
    sw_actions_attach(&run->actions, reporter, SW_ONLY_MISSED_DEATH);
    sw_reporter_await_no_root_end(reporter);
    sw_reporter_set_view(reporter, &launch->view);
}

void sw_earlier_runs_find(struct sw_earlier_runs *runs, const struct sw_launch *launch, sw_line_callback *say,
                          void *context)
{
    SW_AUTO_FREE char *copy = sw_copy_text(launch->output.shown);
    const char *parent = dirname(copy);
    DIR *entries = launch->output.is_dated ? opendir(parent) : NULL;
    if (!entries)
        return;
    if (*launch->settings->watch_output)
        take_if_abandoned(runs, parent, launch, say, context);
    SW_AUTO_FREE char *stem = sw_format("selfwatch-%s-", sw_file_word(launch->words[0]).text);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strncmp(entry->d_name, stem, strlen(stem)) != 0 || entry->d_type == DT_LNK)
            continue;
        SW_AUTO_FREE char *directory = sw_format("%s/%s", parent, entry->d_name);
        take_if_abandoned(runs, directory, launch, say, context);
    }
    closedir(entries);
}

static void finish(struct sw_earlier_run *run)
{
    struct sw_reporter *reporter = run->actions.reporter;
    sw_actions_stop(&run->actions);
    sw_reporter_finish(reporter);
    if (!sw_reporter_is_recording(reporter))
        sw_unmark_run(run->recordings);
    sw_reporter_close(reporter);
    run->actions.reporter = NULL;
    close(run->mark);
    close(run->recordings);
}

bool sw_earlier_runs_update(struct sw_earlier_runs *runs)
{
    bool is_acting = false;
    for (struct sw_earlier_run *run = runs->items; run < runs->items + runs->count; run++) {
        if (!run->actions.reporter)
            continue;
        sw_actions_update(&run->actions);
        if (run->actions.underway.count)
            is_acting = true;
        else
            finish(run);
    }
    return is_acting;
}
