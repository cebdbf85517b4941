#include "agent/watch/cases/capture.h"

#include <fcntl.h>
#include <string.h>

#include "agent/core/base/text.h"
#include "agent/settings/named_events.h"
#include "agent/watch/cases/thread_dump.h"
#include "agent/watch/cpu/breakpoints.h"
#include "agent/watch/heap/snapshot.h"
#include "agent/watch/record/writer.h"
#include "agent/watch/totals/sources.h"

#define DUMP_POLL (25 * SW_MILLISECOND)
#define MAX_DUMP (2 * SW_SECOND)

static long read_text(const char *path, char *out, size_t size)
{
    return sw_read_text(AT_FDCWD, path, out, size);
}

/* A name keeps its slot for the life of the process, so a mistyped tracepoint must not be given one. */
static const char *why_no_tracepoint(const char *name)
{
    static char refusal[SW_EVENT_EXPLANATION_SIZE];
    struct perf_event_attr attributes;
    bool is_tracepoint = strchr(name, ':') && !sw_is_breakpoint(name);
    long error = is_tracepoint ? sw_event_attributes(name, read_text, &attributes) : 0;
    if (!error)
        return NULL;
    struct sw_phrase phrase = sw_phrase_in(refusal, sizeof refusal);
    sw_event_explain(name, error, &phrase);
    return refusal;
}

/* Returns why not, or NULL. */
static const char *start_source(struct sw_capture *capture, const struct sw_capture_request *request)
{
    bool threads = strcmp(request->name, SW_THREAD_DUMP_NAME) == 0;
    size_t length = strlen(request->name);
    if (!threads && !sw_event_exists(request->name, length))
        return "there is no such event; `selfwatch --help` lists them, and there is "
               "also " SW_THREAD_DUMP_NAME;
    if (request->duration_ns > SW_MAX_CAPTURE_NS)
        return "a capture lasts an hour at most";
    const char *refusal = why_no_tracepoint(request->name);
    if (refusal)
        return refusal;
    int event = threads ? SW_EVENT_CPU : sw_event_claim(request->name, length);
    if (event == SW_NO_EVENT)
        return "the process has been asked for too many different events";
    capture->head.event = (uint32_t)event;
    capture->head.flags = (threads ? SW_REQUEST_THREADS : 0) |
                          (sw_agent.settings.watch_profile >> event & 1 ? SW_REQUEST_ALSO_WHOLE_RUN : 0);
    memcpy(capture->head.name, request->name, sizeof capture->head.name);
    return sw_source_start((enum sw_event)event, request);
}

const char *sw_capture_begin(struct sw_case *self, struct sw_capture *capture,
                             const struct sw_capture_request *request, unsigned counter, uint64_t began_ns)
{
    const char *refusal = start_source(capture, request);
    if (refusal)
        return refusal;
    capture->duration_ns = request->duration_ns ? request->duration_ns : self->settings->capture;
    if (capture->head.flags & SW_REQUEST_THREADS) {
        sw_thread_dump_begin(&capture->clocks);
        capture->duration_ns = DUMP_POLL;
    } else if (capture->head.event == SW_EVENT_HEAP) {
        capture->duration_ns = 0;
    }
    sw_case_open(self, counter, began_ns);
    if (self->head.kind == SW_INCIDENT_MANUAL)
        sw_case_classify(self, SW_NOTICE_REQUESTED);
    self->due_ns = self->head.tripped_ns + capture->duration_ns;
    return NULL;
}

bool sw_capture_advance(struct sw_case *self, struct sw_capture *capture, const struct sw_reading *latest)
{
    if (capture->head.flags & SW_REQUEST_THREADS && sw_now() < self->head.tripped_ns + MAX_DUMP &&
        !sw_thread_dump_is_ripe(&capture->clocks)) {
        self->due_ns = sw_now() + DUMP_POLL;
        return false;
    }
    if (capture->head.event == SW_EVENT_HEAP) {
        struct sw_snapshot snapshot = {0};
        sw_snapshot_take(&snapshot, 0, latest);
        sw_snapshot_write(&snapshot, self->number, 1, 0);
        sw_snapshot_free(&snapshot);
    }
    return true;
}

void sw_capture_end(struct sw_case *self, struct sw_capture *capture, uint16_t flags)
{
    if (capture->head.flags & SW_REQUEST_THREADS)
        sw_thread_dump_write(self->number);
    sw_vector_free(&capture->clocks);
    sw_source_stop((enum sw_event)capture->head.event);
    sw_write_record(SW_RECORD_REQUEST, self->number, &capture->head, NULL, 0);
    sw_case_report(self, flags);
}
