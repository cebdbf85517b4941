/* Heap snapshots and folded stacks as a comparison needs them: whole, or not at all. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/formats/comparison.h"
#include "analyzers/formats/import/import.h"

static void keep_first_fault(void *context, size_t line, const char *cause, const char *text)
{
    (void)text;
    char **first = context;
    if (!*first)
        *first = sw_format("line %zu: %s", line, cause);
}

static void take_stacks(struct sw_text_profile *profile, const struct sw_stack_set *set)
{
    size_t *offsets = sw_alloc(set->frames.count + 1, sizeof *offsets);
    for (size_t i = 0; i < set->frames.count; i++)
        offsets[i + 1] = offsets[i] + strlen(set->frames.items[i].name) + 1;
    profile->text = sw_alloc(offsets[set->frames.count] + 1, 1);
    for (size_t i = 0; i < set->frames.count; i++)
        memcpy(profile->text + offsets[i], set->frames.items[i].name, offsets[i + 1] - offsets[i]);
    SW_EACH(stack, &set->stacks) {
        struct sw_text_site *site = SW_PUSH(&profile->sites);
        *site = (struct sw_text_site){.value = stack->sum.value, .source = ""};
        for (size_t depth = stack->depth; depth-- > 0;)
            *SW_PUSH(&site->frames) =
                (struct sw_text_frame){profile->text + offsets[stack->frames[depth]], ""};
    }
    free(offsets);
}

/* Returns NULL, or what is wrong with the text as a whole, to free. */
static char *read_recognised(struct sw_import *import, struct sw_line_reader *lines,
                             struct sw_text_profile *profile)
{
    if (import->format == &sw_heap_text) {
        sw_heap_text_read(import, lines, profile);
        return import->remark ? sw_copy_text(import->remark) : NULL;
    }
    if (import->format == &sw_folded_diff_text)
        return sw_copy_text(
            "its lines have two counts, so it is already a difference; selfwatch flame draws it");
    if (import->format != &sw_folded_text)
        return sw_format("it is the text of %s; fold it first with selfwatch flame --format folded",
                         import->format->description);
    import->format->read(import, lines);
    take_stacks(profile, &import->set);
    return profile->sites.count ? NULL : sw_copy_text("it holds no stacks");
}

char *sw_text_profile_read(struct sw_text_profile *profile, const char *text, size_t size)
{
    *profile = (struct sw_text_profile){0};
    FILE *in = size ? fmemopen((void *)text, size, "r") : NULL;
    if (!in)
        return sw_copy_text(size ? strerror(errno) : "it holds no stacks");
    char *first_fault = NULL;
    struct sw_import import = {.on_fault = keep_first_fault, .context = &first_fault};
    struct sw_line_reader lines;
    sw_line_reader_open(&lines, in);
    char *of_whole = sw_import_recognise(&import, &lines) ? read_recognised(&import, &lines, profile) : NULL;
    const char *fault = import.refusal ? import.refusal : first_fault ? first_fault : of_whole;
    char *result = fault ? sw_copy_text(fault) : NULL;
    free(of_whole);
    free(first_fault);
    sw_import_free(&import);
    sw_line_reader_close(&lines);
    fclose(in);
    return result;
}

void sw_text_profile_free(struct sw_text_profile *profile)
{
    SW_EACH(site, &profile->sites)
        free(site->frames.items);
    free(profile->sites.items);
    free((void *)profile->builds.items);
    free(profile->text);
}
