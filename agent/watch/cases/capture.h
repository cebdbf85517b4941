/* A capture of any event by its name, or a dump of the threads, as the evidence of a case. Any number may be
 * under way at once. Context: watcher. */
#pragma once
#include "agent/core/base/private_heap.h"
#include "agent/watch/cases/cases.h"

struct sw_capture {
    struct sw_request_head head; /* the caller may set its ticket, and add to its flags */
    uint64_t duration_ns;
    struct sw_vector clocks;
};

/* Opens the case as sw_case_open does, and sets when it is due. Returns NULL, or else a sentence that says
 * why not and lasts until the next call. */
const char *sw_capture_begin(struct sw_case *self, struct sw_capture *capture,
                             const struct sw_capture_request *request, unsigned counter, uint64_t began_ns);

/* When the case is due. Returns whether the capture is complete; if not, the case will be due again. */
bool sw_capture_advance(struct sw_case *self, struct sw_capture *capture, const struct sw_reading *latest);

/* Writes the evidence and reports the case, whether or not the time is up. */
void sw_capture_end(struct sw_case *self, struct sw_capture *capture, uint16_t flags);
