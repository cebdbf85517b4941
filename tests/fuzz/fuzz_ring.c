/* Any bytes as a counter ring. What the reader accepts must be safe to index and print. */
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/abi/incidents.h"
#include "analyzers/read/ring_meters.h"
#include "analyzers/read/ring_reader.h"
#include "tests/fuzz/fuzz.h"

/* A ring that is being written only makes the reader wait and try again. */
static void make_still(int ring, const uint8_t *data, size_t size)
{
    const size_t at = offsetof(struct sw_ring, version);
    if (size > at)
        REQUIRE(pwrite(ring, &(uint8_t){data[at] & 0xfeU}, 1, at) == 1);
}

static void check(const struct sw_ring_view *view)
{
    const struct sw_ring *header = &view->header;
    REQUIRE(memchr(header->program, 0, sizeof header->program));
    REQUIRE(memchr(header->output, 0, sizeof header->output));
    REQUIRE(header->rule_count <= SW_RING_MAX_RULES);
    for (const struct sw_ring_rule *rule = header->rules; rule < header->rules + header->rule_count; rule++) {
        REQUIRE(rule->kind < SW_INCIDENT_COUNT && rule->state <= SW_RULE_STATE_COOLDOWN);
        REQUIRE(isfinite(rule->value) && isfinite(rule->threshold));
    }
    for (int counter = 0; counter < SW_COUNTER_COUNT; counter++) {
        double rate = sw_ring_rate(view, counter);
        REQUIRE(isfinite(rate) && rate >= 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ring = memfd_create("ring", 0);
    REQUIRE(write(ring, data, size) == (ssize_t)size);
    make_still(ring, data, size);
    struct sw_ring_view view;
    if (sw_ring_read(ring, &view) == 0)
        check(&view);
    struct sw_ring_meters meters;
    sw_ring_read_meters(ring, &meters);
    for (const struct sw_ring_meter *meter = meters.items; meter && meter < meters.items + meters.count;
         meter++)
        REQUIRE(sw_meter_name_is_valid(meter->name) && meter->type < SW_METER_TYPE_COUNT &&
                isfinite(meter->latest.level) && isfinite(sw_ring_meter_rate(&meters, meter)));
    sw_ring_meters_free(&meters);
    close(ring);
    return 0;
}
