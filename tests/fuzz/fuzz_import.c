/* Any bytes as each format of text, and as whichever they look like. What is read must be fit to draw. */
#include <math.h>

#include "analyzers/base/text.h"
#include "analyzers/formats/import/collection.h"
#include "analyzers/formats/import/import.h"
#include "tests/fuzz/fuzz.h"

static void check_fault(void *context, size_t line, const char *cause, const char *text)
{
    REQUIRE(line >= 1 && line <= *(size_t *)context && *cause && text);
}

static void write_folded(const struct sw_stack_set *set)
{
    static const struct sw_view view = {.by_thread = true};
    struct sw_collection collection = {.view = &view};
    sw_collection_add_set(&collection, set, (struct sw_selection){.scale = 1});
    char *text = NULL;
    size_t size = 0;
    FILE *out = sw_text_stream(&text, &size);
    sw_collection_write_folded(out, &collection, false, false);
    fclose(out);
    REQUIRE(!size == !collection.set.stacks.count);
    free(text);
    sw_set_free(&collection.set);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sw_text_format *const formats[] = {
        NULL,         &sw_folded_text, &sw_folded_diff_text, &sw_perf_script_text,
        &sw_gdb_text, &sw_jstack_text, &sw_heap_text};
    for (size_t i = 0; size && i < sizeof formats / sizeof(void *); i++) {
        FILE *in = fmemopen((void *)data, size, "r");
        struct sw_import import = {.format = formats[i], .on_fault = check_fault, .context = &size};
        sw_import_read(&import, in);
        fclose(in);
        SW_EACH(stack, &import.set.stacks) {
            REQUIRE(stack->depth && isfinite(stack->sum.value) && stack->sum.value >= 0);
            REQUIRE(stack->series < import.series.count && stack->thread < import.set.threads.count);
        }
        write_folded(&import.set);
        sw_import_free(&import);
    }
    return 0;
}
