/* What the server and a follower say to each other, over a stream. Context: tool. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define SW_MAX_PROFILE_S 300
#define SW_MAX_JOBS 256U
#define SW_MAX_PROFILE_SIZE (64U << 20)

enum sw_served { SW_SERVED_CPU, SW_SERVED_HEAP, SW_SERVED_ALLOCS, SW_SERVED_MUTEX };

struct sw_profile_job {
    uint64_t ticket;
    uint64_t from_ns, span_ns; /* a span of 0 asks for totals since the process began */
    enum sw_served profile;
    uint32_t withdrawn; /* the client of the job with this ticket has gone */
};

/* The body follows. */
struct sw_reply_header {
    uint64_t ticket;
    uint32_t status, size;
    uint64_t is_leaving; /* the follower is about to end, so it must get no new job */
};
