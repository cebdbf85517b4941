/* Captures what `selfwatch capture` asks for, through the request slot in the ring. */
#include <string.h>

#include "agent/watch/cases/capture.h"
#include "agent/watch/cases/requested_captures.h"
#include "agent/watch/record/ring_writer.h"

static void end_capture(struct sw_case *self, uint16_t flags)
{
    struct sw_capture *capture = self->state;
    sw_capture_end(self, capture, flags);
    sw_case_close(self, SW_PHASE_ENDED);
    self->quiet_until_ns = 0;
    sw_request_slot_answer(capture->head.ticket,
                           &(struct sw_answer){.state = SW_SLOT_DONE, .incident = self->number});
}

static void begin_capture(struct sw_case *self, const struct sw_capture_request *request)
{
    struct sw_capture *capture = self->state;
    struct sw_answer answer = {.state = SW_SLOT_REFUSED};
    const char *refusal = sw_capture_begin(self, capture, request, SW_COUNTER_NONE, sw_now());
    if (refusal)
        memcpy(answer.refusal, refusal, strnlen(refusal, sizeof answer.refusal - 1));
    else
        answer = (struct sw_answer){
            .state = SW_SLOT_CAPTURING, .incident = self->number, .duration_ns = capture->duration_ns};
    sw_request_slot_answer(capture->head.ticket, &answer);
}

static void look(struct sw_case *self, uint64_t now)
{
    (void)now;
    struct sw_capture *capture = self->state;
    struct sw_capture_request request;
    sw_requested_captures_show(self);
    self->subject = capture->head.name;
    uint64_t ticket = sw_request_slot_read(&request);
    if (ticket == capture->head.ticket)
        return;
    /* The request was withdrawn, or its tool is gone and another has come. */
    if (self->capturing) {
        capture->head.flags |= SW_REQUEST_WITHDRAWN;
        end_capture(self, 0);
    }
    capture->head = (struct sw_request_head){.ticket = ticket};
    if (ticket)
        begin_capture(self, &request);
}

static void due(struct sw_case *self, const struct sw_reading *latest)
{
    if (sw_capture_advance(self, self->state, latest))
        end_capture(self, 0);
}

static void finish(struct sw_case *self, const struct sw_reading *last)
{
    (void)last;
    if (self->capturing)
        end_capture(self, SW_INCIDENT_CUT_SHORT);
}

const struct sw_rule sw_rule_manual = {
    .state_size = sizeof(struct sw_capture),
    .unit = SW_UNIT_COUNT,
    .look = look,
    .due = due,
    .finish = finish,
};
