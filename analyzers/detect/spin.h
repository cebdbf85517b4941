/* Does a thread get nothing done? Judged from its CPU samples: in a loop without progress the registers come
 * back to the same values, which those of a computation do not. Pure. Context: signal. */
#pragma once
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>

#define SW_SPIN_WINDOW_NS 1000000000ULL /* of CPU time */
#define SW_SPIN_WINDOW_SAMPLES 16U
#define SW_SPIN_STATES 64U

struct sw_spin_sample {
    uint64_t weight_ns, state; /* a hash of the registers */
    uintptr_t call;            /* the place of the system call that has just returned, or 0 */
    int64_t result;            /* of that call, or -errno */
};

struct sw_spin_window {
    uint64_t cpu_ns;
    uint32_t samples, repeats, transfers;
    uint32_t failures; /* of `call`, since it last succeeded */
    int error;
    uintptr_t call;
};

/* Zeroed, it has seen nothing. */
struct sw_spin {
    struct sw_spin_window open, last;
    uint64_t last_began_ns, last_ended_ns; /* the caller's to keep */
    uint32_t states[SW_SPIN_STATES];
};

/* Follows the commonest failure by a majority vote. */
static inline void sw_spin_count_call(struct sw_spin_window *window, const struct sw_spin_sample *sample)
{
    window->transfers += sample->result > 0;
    if (sample->result >= 0 || sample->result < -4095) {
        window->failures = sample->call == window->call ? 0 : window->failures;
    } else if (window->failures && (sample->call != window->call || -sample->result != window->error)) {
        window->failures--;
    } else {
        window->call = sample->call;
        window->error = (int)-sample->result;
        window->failures++;
    }
}

/* Returns whether the sample completed a window, which is then `last`. */
static inline bool sw_spin_add(struct sw_spin *spin, const struct sw_spin_sample *sample)
{
    struct sw_spin_window *window = &spin->open;
    uint32_t state = (uint32_t)(sample->state >> 32) | 1,
             *seen = &spin->states[sample->state % SW_SPIN_STATES];
    /* A copying loop calls with the same arguments every time. */
    window->repeats += *seen == state && !(sample->call && sample->result > 0);
    *seen = state;
    window->samples++;
    window->cpu_ns += sample->weight_ns;
    if (sample->call)
        sw_spin_count_call(window, sample);
    if (window->cpu_ns < SW_SPIN_WINDOW_NS || window->samples < SW_SPIN_WINDOW_SAMPLES)
        return false;
    spin->last = *window;
    *window = (struct sw_spin_window){0};
    return true;
}

/* Healthy programs probe with calls that fail, but seldom with these errors. */
static inline bool sw_spin_error_is_grave(int error)
{
    return error == EBADF || error == EPIPE || error == EMFILE || error == ENFILE || error == ENOSPC ||
           error == EDQUOT || error == EFBIG || error == ENOMEM || error == EIO || error == ENOTCONN;
}

/* A busy server ends each round of reads or accepts with EAGAIN. */
static inline bool sw_spin_keeps_failing(const struct sw_spin_window *window)
{
    if (window->failures >= 2 && sw_spin_error_is_grave(window->error))
        return window->failures * 20 >= window->samples;
    return window->samples && window->failures * 4 >= window->samples &&
           !(window->error == EAGAIN && window->transfers);
}

static inline bool sw_spin_stands_still(const struct sw_spin_window *window)
{
    return window->samples && window->repeats * 8 >= window->samples * 7;
}
