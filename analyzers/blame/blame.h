/* The one function that a developer should open first. Context: tool. */
#pragma once
#include "analyzers/profile/profile.h"

struct sw_blame {
    const struct sw_function *function; /* NULL if nothing can be blamed */
    const struct sw_trace *trace;       /* the heaviest stack through the function's heaviest line */
    size_t depth;                       /* of the function in that stack */
    double share;                       /* of the profile that lies under it */
};

/* The innermost function, not passed over, under which most of the profile lies. Where none has most of it,
 * the one that has the largest part. NULL if no stack has a real frame. */
const struct sw_function *sw_blame_choose(const struct sw_profile *profile, const struct sw_tracer *tracer);

struct sw_blame sw_blame_on(const struct sw_profile *profile, const struct sw_function *function);

/* Raw text to free: "remember_user (users.c:88)", or with no source line "parse (under load_page)". */
char *sw_blame_place(const struct sw_blame *blame);

/* Where the blamed function is only one of several sites under a function of the user's, that function; else
 * the blame as it is. */
struct sw_blame sw_blame_common_caller(const struct sw_profile *profile, struct sw_blame blame);

/* Passes over the functions that allocate this profile's memory only on behalf of their callers, as shown by
 * their code and by how the rest of the recording uses them. */
void sw_pass_over_allocation_wrappers(const struct sw_profile *profile, struct sw_tracer *tracer,
                                      const struct sw_recording *recording);
