/* Keeps the agent out of a program that could not load it: a 32-bit one's loader complains on standard error,
 * as does any that cannot read the library, and musl's refuses to run at all. Context: signal. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

struct sw_image {
    int directory; /* or, with an empty path, the file itself */
    const char *path;
    bool search; /* in PATH */
};

/* Keeps the agent out of whatever this process runs next. */
void sw_drop_agent_at_exec(void);

/* 0 if the environment will do as it is. Otherwise the words of room that sw_environment_without_agent needs.
 */
size_t sw_room_to_drop_agent(struct sw_image image, char *const *environment);

char *const *sw_environment_without_agent(char *const *environment, char **room);

/* Declares `fitting`, the environment to give this image. The room is on the stack, as the caller may be the
 * child of vfork. */
#define SW_FITTING_ENVIRONMENT(image, environment)                  \
    size_t room_needed = sw_room_to_drop_agent(image, environment); \
    char *room[room_needed + 1];                                    \
    char *const *fitting = room_needed ? sw_environment_without_agent(environment, room) : (environment)
