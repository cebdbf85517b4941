#include "injector/launch/event_check.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/settings/named_events.h"
#include "injector/say.h"

static long read_text(const char *path, char *out, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    ssize_t length = read(fd, out, size - 1);
    long result = length < 0 ? -errno : length;
    out[length < 0 ? 0 : length] = '\0';
    close(fd);
    return result;
}

static long try_event(const char *name, const struct sw_settings *settings)
{
    /* For a function, any address shows whether breakpoints can be had. */
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_BREAKPOINT,
                                         .bp_type = HW_BREAKPOINT_X,
                                         .bp_addr = (uintptr_t)read_text,
                                         .bp_len = sizeof(long),
                                         .sample_period = 1};
    bool is_function = strncmp(name, SW_FUNCTION_PREFIX, strlen(SW_FUNCTION_PREFIX)) == 0;
    long result = is_function ? 0 : sw_event_attributes(name, read_text, &attributes);
    if (result < 0)
        return result;
    if (settings->cpu_timer != SW_TIMER_PERF && prctl(PR_GET_SECCOMP) > 0)
        return -SW_EVENT_FILTERED;
    attributes.disabled = 1;
    attributes.exclude_kernel = attributes.exclude_hv = !sw_event_needs_kernel(name);
    long fd = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return -errno;
    close((int)fd);
    return 0;
}

static bool is_possible(const char *name, const struct sw_settings *settings, struct sw_error *error)
{
    long refusal = try_event(name, settings);
    if (!refusal)
        return true;
    char text[SW_EVENT_EXPLANATION_SIZE];
    struct sw_phrase phrase = sw_phrase_in(text, sizeof text);
    sw_event_explain(name, refusal, &phrase);
    return sw_fail_more(error, "%s", text);
}

bool sw_keep_possible_events(struct sw_settings *settings, struct sw_error *error)
{
    *error = (struct sw_error){0};
    char begin[SW_EVENT_NAME_SIZE];
    snprintf(begin, sizeof begin, SW_FUNCTION_PREFIX "%.100s", settings->watch_begin);
    if (*settings->watch_begin && !is_possible(begin, settings, error))
        return false;
    bool asked = settings->watch_profile != 0;
    for (int event = SW_FIRST_NAMED_EVENT; event < SW_EVENT_LIMIT; event++) {
        const char *name = settings->watch_profile >> event & 1 ? sw_event_name(event) : NULL;
        if (name && !is_possible(name, settings, error))
            settings->watch_profile &= ~(1ULL << event);
    }
    if (asked && !settings->watch_profile)
        return false;
    sw_say_error(error);
    return true;
}
