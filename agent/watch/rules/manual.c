/* Captures what `selfwatch capture` asks for, through the desk in the ring. */
#include <fcntl.h>
#include <string.h>

#include "agent/core/text.h"
#include "agent/settings/named_events.h"
#include "agent/watch/breakpoints.h"
#include "agent/watch/cases.h"
#include "agent/watch/ring_writer.h"
#include "agent/watch/snapshot.h"
#include "agent/watch/sources.h"
#include "agent/watch/thread_dump.h"
#include "agent/watch/writer.h"

#define DUMP_POLL (25 * SW_MILLISECOND)
#define LONGEST_DUMP (2 * SW_SECOND)

struct request {
    struct sw_request_head head;
    enum sw_event source;
    struct sw_buffer clocks;
};

static void end_capture(struct sw_case *self, uint16_t flags)
{
    struct request *request = self->state;
    if (request->head.flags & SW_REQUEST_THREADS)
        sw_thread_dump_write(self->number);
    sw_buffer_free(&request->clocks);
    sw_source_stop(request->source);
    sw_write_record(SW_RECORD_REQUEST, self->number, &request->head, NULL, 0);
    sw_case_report(self, flags);
    sw_case_close(self, SW_PHASE_ENDED);
    self->quiet_until_ns = 0;
    sw_desk_answer(request->head.ticket,
                   &(struct sw_answer){.state = SW_DESK_DONE, .incident = self->number});
}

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
static const char *start_source(struct request *request, const struct sw_wish *wish)
{
    bool threads = strcmp(wish->name, SW_THREAD_DUMP_NAME) == 0;
    size_t length = strlen(wish->name);
    if (!threads && !sw_event_exists(wish->name, length))
        return "there is no such event; `selfwatch --help` lists them, and there is "
               "also " SW_THREAD_DUMP_NAME;
    if (wish->duration_ns > SW_LONGEST_WISH_NS)
        return "a capture lasts an hour at most";
    const char *refusal = why_no_tracepoint(wish->name);
    if (refusal)
        return refusal;
    int event = threads ? SW_EVENT_CPU : sw_event_claim(wish->name, length);
    if (event == SW_NO_EVENT)
        return "the process has been asked for too many different events";
    request->source = (enum sw_event)event;
    request->head.event = request->source;
    request->head.flags =
        (threads ? SW_REQUEST_THREADS : 0) |
        (sw_agent.settings.watch_profile >> request->source & 1 ? SW_REQUEST_ALSO_WHOLE_RUN : 0);
    memcpy(request->head.name, wish->name, sizeof request->head.name);
    return sw_source_start(request->source, wish);
}

static void begin_capture(struct sw_case *self, const struct sw_wish *wish)
{
    struct request *request = self->state;
    struct sw_answer answer = {.state = SW_DESK_REFUSED};
    const char *refusal = start_source(request, wish);
    if (refusal) {
        memcpy(answer.refusal, refusal, strnlen(refusal, sizeof answer.refusal - 1));
        sw_desk_answer(request->head.ticket, &answer);
        return;
    }
    uint64_t duration_ns = wish->duration_ns ? wish->duration_ns : self->settings->capture;
    if (request->head.flags & SW_REQUEST_THREADS) {
        sw_thread_dump_begin(&request->clocks);
        duration_ns = DUMP_POLL;
    } else if (request->source == SW_EVENT_HEAP) {
        duration_ns = 0;
    }
    sw_case_open(self, SW_COUNTER_NONE, sw_now());
    self->due_ns = self->head.tripped_ns + duration_ns;
    answer =
        (struct sw_answer){.state = SW_DESK_CAPTURING, .incident = self->number, .duration_ns = duration_ns};
    sw_desk_answer(request->head.ticket, &answer);
}

static void look(struct sw_case *self, uint64_t now)
{
    (void)now;
    struct request *request = self->state;
    struct sw_wish wish;
    uint64_t ticket = sw_desk_read(&wish);
    if (ticket == request->head.ticket)
        return;
    /* It was withdrawn, or its tool is gone and another has come. */
    if (self->capturing) {
        request->head.flags |= SW_REQUEST_WITHDRAWN;
        end_capture(self, 0);
    }
    request->head = (struct sw_request_head){.ticket = ticket};
    if (ticket)
        begin_capture(self, &wish);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    struct request *request = self->state;
    if (request->head.flags & SW_REQUEST_THREADS && sw_now() < self->head.tripped_ns + LONGEST_DUMP &&
        !sw_thread_dump_is_ripe(&request->clocks)) {
        self->due_ns = sw_now() + DUMP_POLL;
        return;
    }
    if (request->source == SW_EVENT_HEAP) {
        struct sw_snapshot snapshot = {0};
        sw_snapshot_take(&snapshot, 0, latest);
        sw_snapshot_write(&snapshot, self->number, 1, 0);
        sw_snapshot_free(&snapshot);
    }
    end_capture(self, 0);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    (void)last;
    if (self->capturing)
        end_capture(self, SW_INCIDENT_CUT_SHORT);
}

const struct sw_rule sw_rule_manual = {
    .state_size = sizeof(struct request),
    .unit = SW_UNIT_COUNT,
    .look = look,
    .due = due,
    .finish = finish,
};
