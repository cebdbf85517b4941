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

static void write_folded(struct sw_collection *collection)
{
    struct sw_buffer buffer;
    sw_collection_write_folded(sw_buffer_open(&buffer), collection, false, false);
    free(sw_buffer_close(&buffer));
    REQUIRE(!buffer.size == sw_collection_is_empty(collection));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sw_text_format *const formats[] = {
        NULL,         &sw_folded_text, &sw_folded_diff_text, &sw_perf_script_text,
        &sw_gdb_text, &sw_jstack_text, &sw_heap_text};
    for (size_t i = 0; size && i < sizeof formats / sizeof(void *); i++) {
        FILE *in = fmemopen((void *)data, size, "r");
        static const struct sw_view view = {.by_thread = true};
        struct sw_collection collection = {.view = &view};
        struct sw_import import = {
            .tracer = &collection.tracer, .format = formats[i], .on_fault = check_fault, .context = &size};
        sw_import_read(&import, in);
        fclose(in);
        SW_EACH(event, &import.events) {
            SW_EACH(stack, &event->profile.stacks)
                REQUIRE(stack->trace->depth && isfinite(stack->value) && stack->value >= 0);
            sw_collection_add_text(&collection, &event->profile,
                                   (struct sw_selection){.scale = 1, .has_threads = import.has_threads});
        }
        write_folded(&collection);
        sw_import_free(&import);
        sw_collection_free(&collection);
    }
    return 0;
}
