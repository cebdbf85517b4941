/* One run of a program: what is made ready for it, and the two ways to start it.
 *
 *   launcher ── program
 *      ├─────── witness    in the same process group, to tell which signals went to the whole group
 *      └─────── reporter   in a session of its own; its lines reach standard error through the launcher
 *                └─ a supervisor for each command that acts on an incident
 *
 * Context: tool. */
#pragma once
#include <signal.h>

#include "injector/actions/origin.h"
#include "injector/configure/configuration.h"
#include "injector/launch/output.h"
#include "injector/launch/recording_socket.h"

struct sw_launch {
    char **words; /* the program and its arguments */
    char *last_word;
    char path[PATH_MAX];
    bool quiet;
    const struct sw_settings *settings;
    struct sw_origin_state origin;
    struct sw_view view;
    bool preloads;
    char note[PATH_MAX + 512]; /* why the program cannot be watched, or empty */
    struct sw_output output;
    char id[SW_RUN_ID_DIGITS + 1];
    int tally;
    struct sw_recording_server server;
    pid_t program;
    /* As the tool inherited them, for the program. */
    sigset_t signal_mask;
    struct sigaction child_action;
};

/* Makes the environment, output directory, tally and socket for the program at `path`. From then on every
 * signal is blocked. `error` must not be NULL. */
bool sw_launch_prepare(struct sw_launch *launch, const struct sw_settings *settings, struct sw_error *error);

/* Turns this process into the program, or returns -errno. */
int sw_launch_exec(const struct sw_launch *launch);

/* Undoes the preparation after an exec or fork failed with this errno or -errno, says why, and returns the
 * exit status. */
int sw_launch_abandon(const struct sw_launch *launch, int number);

/* Runs the program as a child and ends as it does. */
int sw_launch_as_child(struct sw_launch *launch);

/* Detaches the reporter and turns this process into the program. Returns only if that fails. */
int sw_launch_in_place(struct sw_launch *launch);
