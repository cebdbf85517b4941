/* Any text as a heap snapshot or a folded profile. Compared with itself, it must show no change. */
#include <string.h>

#include "analyzers/base/text.h"
#include "analyzers/formats/comparison.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sw_tracer tracer = {0};
    struct sw_side side = {.tracer = &tracer};
    if (sw_side_read_text(&side, (const char *)data, size, NULL)) {
        struct sw_buffer buffer;
        sw_write_comparison(sw_buffer_open(&buffer), &side, &side);
        SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
        REQUIRE(strstr(text, "No function changed.") == text);
    }
    sw_side_free(&side);
    sw_tracer_free(&tracer);
    return 0;
}
