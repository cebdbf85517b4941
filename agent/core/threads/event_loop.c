#include "agent/core/threads/event_loop.h"

#include <errno.h>
#include <string.h>

#include "agent/core/base/sandbox.h"
#include "agent/core/stacks/capture.h"

#define TURNS_BEFORE_STACK 4U
#define SELECTS_PER_COPY 64U

static SW_OUT_OF_LINE void take_stack(const struct sw_caller *caller)
{
    struct sw_thread *self = sw_enter();
    if (!self)
        return;
    int error = errno;
    sw_capture_stack_into(self, caller, &self->loop.stack);
    errno = error;
    sw_leave(self);
}

bool sw_loop_enter(struct sw_thread *self, struct sw_poll poll, const struct sw_caller *caller)
{
    struct sw_loop_marks *loop = &self->loop;
    bool same_place = loop->pc == caller->pc && loop->sp == caller->sp;
    /* A loop may be down to one descriptor for a while. */
    if (!poll.several && !same_place)
        return false;
    SW_POKE(loop->passes, loop->passes | 1);
    /* A thread that polls with a zero timeout does its waiting in some other call. */
    if (!poll.waits || !poll.several)
        return true;
    loop->pc = caller->pc;
    loop->sp = caller->sp;
    loop->epoll = poll.epoll;
    uint64_t turns = same_place ? loop->turns + 1 : 1;
    SW_POKE(loop->turns, turns);
    if (SW_UNLIKELY(turns >= TURNS_BEFORE_STACK && !(turns & (turns - 1))))
        take_stack(caller);
    return true;
}

static bool in_live_frames(const struct sw_thread *self, const void *at, size_t size)
{
    uintptr_t sp = (uintptr_t)__builtin_frame_address(0), address = (uintptr_t)at;
    return sp >= self->stack_low && address >= sp && address < self->stack_high &&
           size <= self->stack_high - address;
}

static SW_OUT_OF_LINE bool sets_have_several(const struct sw_thread *self, unsigned count,
                                             const fd_set *const sets[2])
{
    uint64_t words[2][FD_SETSIZE / 64] = {0};
    size_t size = (count + 63) / 64 * sizeof **words;
    for (size_t i = 0; i < 2; i++)
        if (sets[i] && in_live_frames(self, sets[i], size))
            sw_copy_unchecked(words[i], sets[i], size);
        else if (sets[i] && !(sw_agent_on() && sw_copy_checked(words[i], (uintptr_t)sets[i], size)))
            return false;
    unsigned found = 0;
    for (size_t i = 0; i < size / sizeof **words; i++) {
        uint64_t word = words[0][i] | words[1][i];
        if (count < (i + 1) * 64)
            word &= (1ULL << count % 64) - 1;
        found += word & (word - 1) ? 2U : word != 0;
    }
    return found > 1;
}

bool sw_select_has_several(struct sw_thread *self, int count, const fd_set *in, const fd_set *out)
{
    if (count < 2 || (!in && !out))
        return false;
    const fd_set *const sets[] = {in, out};
    unsigned bits = SW_MIN((unsigned)count, (unsigned)FD_SETSIZE);
    if ((!in || in_live_frames(self, in, sizeof *in)) && (!out || in_live_frames(self, out, sizeof *out)))
        return sets_have_several(self, bits, sets);
    /* Sets that lie elsewhere take a system call to read safely, so most calls go by the last answer. */
    uint32_t calls = self->loop.far_selects++;
    if (calls < SELECTS_PER_COPY || calls % SELECTS_PER_COPY == 0)
        self->loop.far_several = sets_have_several(self, bits, sets);
    return self->loop.far_several;
}

bool sw_timeout_waits(const struct sw_thread *self, const void *timespec_or_timeval)
{
    long parts[2];
    if (!in_live_frames(self, timespec_or_timeval, sizeof parts))
        return true;
    memcpy(parts, timespec_or_timeval, sizeof parts);
    return parts[0] || parts[1];
}
