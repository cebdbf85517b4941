#include "agent/watch/cpu/breakpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <unistd.h>

#include "agent/core/base/notes.h"
#include "agent/core/base/text.h"
#include "agent/core/state/agent.h"
#include "agent/settings/named_events.h"
#include "agent/watch/cpu/regions.h"
#include "agent/watch/process/modules.h"
#include "agent/watch/record/feature.h"

#define STACKLESS_COPY_SIZE 256U

static char places[SW_MAX_BREAKPOINTS * (SW_EVENT_NAME_SIZE + 40)];
static atomic_bool placed;
static struct sw_capture_request last_request;

void sw_breakpoints_take_request(const struct sw_capture_request *request)
{
    if (request->numbers[1])
        last_request = *request;
}

static void forked(void)
{
    placed = false;
    last_request = (struct sw_capture_request){0};
}

bool sw_breakpoints_placed(void)
{
    return placed;
}

void sw_breakpoints_init(void)
{
    static const char prefix[] = SW_FUNCTIONS_VARIABLE "=";
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, prefix, strlen(prefix)) == 0)
            sw_put_text(places, sizeof places, "%s", *entry + strlen(prefix));
}

bool sw_is_mark(const char *event_name)
{
    return strcmp(event_name, SW_BEGIN_EVENT) == 0 || strcmp(event_name, SW_END_EVENT) == 0;
}

bool sw_is_breakpoint(const char *event_name)
{
    return sw_is_mark(event_name) || strncmp(event_name, SW_FUNCTION_PREFIX, strlen(SW_FUNCTION_PREFIX)) == 0;
}

static bool screen_call(enum sw_event event, uint32_t tid, uint64_t time_ns, const struct sw_backtrace *trace)
{
    (void)tid;
    (void)time_ns;
    if (!trace)
        sw_note(SW_NOTE_FEATURE_OFF,
                "%s was called faster than its stacks could be recorded; the total is the kernel's exact "
                "count, but some calls have no caller",
                sw_event_name((int)event));
    return true;
}

static bool is_begin(enum sw_event event)
{
    return strcmp(sw_event_name((int)event), SW_BEGIN_EVENT) == 0;
}

static bool screen_mark(enum sw_event event, uint32_t tid, uint64_t time_ns, const struct sw_backtrace *trace)
{
    enum sw_mark kind = is_begin(event) ? SW_MARK_BEGIN : SW_MARK_END;
    sw_regions_mark(trace ? kind : SW_MARK_LOST, tid, time_ns, trace);
    return false;
}

size_t sw_breakpoint_fit_ring(struct sw_perf_ring *ring, size_t usual_copy_size)
{
    const char *name = sw_event_name((int)ring->event);
    if (!sw_is_breakpoint(name))
        return usual_copy_size;
    ring->screen = sw_is_mark(name) ? screen_mark : screen_call;
    if (!sw_is_mark(name) || (is_begin(ring->event) && sw_agent.settings.watch_between == SW_BETWEEN_PAUSE))
        return usual_copy_size;
    ring->max_samples *= usual_copy_size / STACKLESS_COPY_SIZE / 4;
    return STACKLESS_COPY_SIZE;
}

static bool find_place(const char *event_name, struct sw_function_place *place)
{
    size_t length = strlen(event_name);
    for (const char *text = places, *end; (end = strchr(text, '/')); text = end + 1) {
        place->module = sw_take_number(&text, 16);
        place->address = sw_take_number(&text, 16);
        if (text + 1 + length == end && memcmp(text + 1, event_name, length) == 0)
            return true;
    }
    *place = (struct sw_function_place){last_request.numbers[0], last_request.numbers[1]};
    return place->address && strcmp(last_request.name, event_name) == 0;
}

long sw_breakpoint_attributes(const char *event_name, struct perf_event_attr *attributes)
{
    struct sw_function_place place;
    if (!find_place(event_name, &place))
        return -SW_EVENT_NOT_LOOKED_UP;
    const struct sw_loaded *module = sw_module_with_fingerprint(place.module);
    if (!module)
        return -SW_EVENT_NO_MODULE;
    placed = true;
    *attributes = (struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                           .bp_type = HW_BREAKPOINT_X,
                                           .bp_addr = module->bias + place.address,
                                           .bp_len = sizeof(long),
                                           .sample_period = 1,
                                           .exclude_kernel = 1,
                                           .exclude_hv = 1};
    return 0;
}

const struct sw_feature sw_feature_breakpoints = {.fork = forked};
