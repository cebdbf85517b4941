/* The agent's side of agent/api/selfwatch.h. Context: signal. */
#include <string.h>

#include "agent/api/selfwatch.h"
#include "agent/core/meters.h"
#include "hooks/hook.h"

static const struct selfwatch_internal_functions functions = {
    .size = sizeof functions,
    .version = SELFWATCH_INTERNAL_VERSION,
    .counter_add = sw_meter_count,
    .gauge_set = sw_meter_set,
    .gauge_add = sw_meter_add,
    .span_begin = sw_meter_begin,
    .span_end = sw_meter_end,
    .span_record = sw_meter_record,
};

__attribute__((visibility("default"))) const void *sw_api_functions(void) __asm__("selfwatch_agent_v1");
const void *sw_api_functions(void)
{
    return &functions;
}

SW_HOOK(size_t, confstr, (int name, char *answer, size_t size))
{
    const void *table = &functions;
    if (name != SELFWATCH_INTERNAL_QUERY || size != sizeof table || !answer)
        return SW_NEXT(confstr)(name, answer, size);
    memcpy(answer, &table, sizeof table);
    return sizeof table;
}
