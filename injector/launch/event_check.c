#include "injector/launch/event_check.h"

#include <fcntl.h>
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
    struct perf_event_attr attributes;
    long result = sw_event_attributes(name, read_text, &attributes);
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

bool sw_keep_possible_events(struct sw_settings *settings)
{
    bool asked = settings->watch_profile != 0;
    for (int event = SW_FIRST_NAMED_EVENT; event < SW_EVENT_LIMIT; event++) {
        const char *name = settings->watch_profile >> event & 1 ? sw_event_name(event) : NULL;
        /* Only the agent can look for a function. */
        if (!name || strncmp(name, SW_FUNCTION_PREFIX, strlen(SW_FUNCTION_PREFIX)) == 0)
            continue;
        long error = try_event(name, settings);
        if (!error)
            continue;
        char text[SW_EVENT_EXPLANATION_SIZE];
        struct sw_phrase phrase = sw_phrase_in(text, sizeof text);
        sw_event_explain(name, error, &phrase);
        sw_say("%s", text);
        settings->watch_profile &= ~(1ULL << event);
    }
    return !asked || settings->watch_profile;
}
