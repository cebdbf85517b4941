#include "analyzers/run/names.h"

#include <unistd.h>

bool sw_name_from_map(struct sw_symbols *symbols, const struct sw_recording *recording, int map,
                      sw_generated_names *names)
{
    if (map < 0)
        return true;
    if (!sw_perf_map_read(map, names))
        return false;
    sw_symbols_name_generated(symbols, recording, names);
    return true;
}

static bool name_all(struct sw_symbols *symbols, const struct sw_recording *recording,
                     int (*open_map)(const struct sw_recording *))
{
    sw_generated_names names = sw_generated_addresses(recording);
    int map = names.count ? open_map(recording) : -1;
    bool usable = sw_name_from_map(symbols, recording, map, &names);
    if (map >= 0)
        close(map);
    sw_generated_free(&names);
    return usable;
}

bool sw_name_generated_code(struct sw_symbols *symbols, const struct sw_recording *recording)
{
    return name_all(symbols, recording, sw_perf_map_open);
}

bool sw_name_generated_code_of_file(struct sw_symbols *symbols, const struct sw_recording *recording)
{
    return name_all(symbols, recording, sw_perf_map_find);
}
