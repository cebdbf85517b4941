/* Any text as a heap snapshot or a folded profile. Compared with itself, it must show no change. */
#include <string.h>

#include "analyzers/base/text.h"
#include "analyzers/formats/comparison.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sw_text_profile profile;
    char *fault = sw_text_profile_read(&profile, (const char *)data, size);
    if (!fault) {
        char *text = NULL;
        size_t length = 0;
        FILE *out = sw_text_stream(&text, &length);
        sw_write_comparison(out, &profile, &profile);
        fclose(out);
        REQUIRE(strstr(text, "No function changed.") == text);
        free(text);
    }
    free(fault);
    sw_text_profile_free(&profile);
    return 0;
}
