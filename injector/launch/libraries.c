#include "injector/launch/libraries.h"

#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzers/base/memory.h"

/* The agent needs the tool's C library, so the tool's loader is the program's. */
static int note_loader(struct dl_phdr_info *tool, size_t size, void *loader)
{
    (void)size;
    for (int i = 0; i < tool->dlpi_phnum; i++)
        if (tool->dlpi_phdr[i].p_type == PT_INTERP)
            *(char **)loader = (char *)(tool->dlpi_addr + tool->dlpi_phdr[i].p_vaddr);
    return 1;
}

/* Returns the loader's pid, or 0. */
static pid_t start_listing(char *executable, int output)
{
    char option[] = "--list", *words[] = {NULL, option, executable, NULL};
    dl_iterate_phdr(note_loader, (void *)words);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid = 0;
    if (!words[0] || posix_spawn(&pid, words[0], &actions, NULL, words, environ) != 0)
        pid = 0;
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

/* A line is "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)". */
static void read_listing(FILE *listing, sw_paths *paths)
{
    SW_AUTO_FREE char *line = NULL;
    for (size_t room = 0; getline(&line, &room, listing) > 0;) {
        char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
        char *path = arrow ? arrow + strlen(" => ") : line + 1;
        if (address && address > path && strchr(path, '/'))
            *SW_PUSH(paths) = sw_copy(path, (size_t)(address - 1 - path));
    }
}

sw_paths sw_program_files(const char *executable)
{
    sw_paths paths = {0};
    char *real = realpath(executable, NULL); /* $ORIGIN counts from there */
    *SW_PUSH(&paths) = real ? real : sw_copy_text(executable);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return paths;
    pid_t loader = start_listing(paths.items[0], ends[1]);
    close(ends[1]);
    FILE *listing = fdopen(ends[0], "r");
    if (listing) {
        read_listing(listing, &paths);
        fclose(listing);
    } else {
        close(ends[0]);
    }
    if (loader)
        waitpid(loader, NULL, 0);
    return paths;
}

void sw_paths_free(sw_paths *paths)
{
    SW_EACH(path, paths)
        free(*path);
    free(paths->items);
}
