#include "analyzers/diagnose/diagnosis.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/short_name.h"

json_t *sw_add_culprit(struct sw_diagnosis *diagnosis, const struct sw_trace *trace, double value)
{
    const struct sw_profile *profile = &diagnosis->profile;
    json_t *culprit = sw_json_append_object(sw_json_array_at(diagnosis->details, "culprits"));
    sw_json_set_number(culprit, "value", value);
    sw_json_set_text(culprit, "unit", profile->counted ? profile->counted : sw_unit_name(profile->unit));
    sw_json_set_number(culprit, "share", value / profile->total);
    json_object_set_new(culprit, "stack", sw_trace_json(trace));
    return culprit;
}

void *sw_diagnosis_keep(struct sw_diagnosis *diagnosis, void *block)
{
    return *SW_PUSH(&diagnosis->kept) = block;
}

const struct sw_evidence *sw_diagnosis_evidence(const struct sw_diagnosis *diagnosis,
                                                enum sw_record_kind kind)
{
    return sw_incident_evidence(diagnosis->incident, kind, NULL);
}

const struct sw_trace *sw_diagnosis_trace(struct sw_diagnosis *diagnosis, uint32_t stack_id)
{
    return sw_trace_of(&diagnosis->tracer, diagnosis->recording, stack_id);
}

void sw_weigh_thread(struct sw_diagnosis *diagnosis, const struct sw_trace *trace, double value, uint32_t tid)
{
    sw_profile_add_in_thread(&diagnosis->profile, trace, value, diagnosis->recording, tid);
}

/* The stacks that set the incident apart from an earlier one of its kind; none if there was no such. */
static struct sw_profile new_stacks(struct sw_diagnosis *diagnosis)
{
    struct sw_profile part = {0};
    uint32_t id = diagnosis->incident->head.new_function;
    const struct sw_trace *mark = id ? sw_trace_of(&diagnosis->tracer, diagnosis->recording, id) : NULL;
    const struct sw_function *function = mark ? mark->frames[mark->depth - 1].function : NULL;
    SW_EACH(stack, &diagnosis->profile.stacks)
        if (function && !function->placeholder && sw_trace_find(stack->trace, function) < stack->trace->depth)
            sw_profile_add(&part, stack->trace, stack->value);
    return part;
}

void sw_choose_blame(struct sw_diagnosis *diagnosis)
{
    struct sw_profile part = new_stacks(diagnosis);
    diagnosis->blame =
        sw_blame_on(&diagnosis->profile,
                    sw_blame_choose(part.total > 0 ? &part : &diagnosis->profile, &diagnosis->tracer));
    sw_profile_free(&part);
}

const char *sw_blamed_place(struct sw_diagnosis *diagnosis, const char *otherwise)
{
    return diagnosis->blame.function ? sw_diagnosis_keep(diagnosis, sw_blame_place(&diagnosis->blame))
                                     : otherwise;
}

char *sw_diagnosis_subject(const struct sw_diagnosis *diagnosis)
{
    return sw_format("%s in %s (pid %u)", diagnosis->title, diagnosis->process->program,
                     diagnosis->process->head.pid);
}

/* The longest name in `text` that has a shorter form, or NULL. One name may be among another's arguments. */
static const char *longest_name_in(const struct sw_diagnosis *diagnosis, const char *text)
{
    const char *longest = NULL;
    SW_EACH(function, &diagnosis->tracer.functions) {
        const char *name = (*function)->name;
        if (!strchr(name, '<') || !strstr(text, name) || (longest && strlen(name) <= strlen(longest)))
            continue;
        SW_AUTO_FREE char *shorter = sw_short_name(name);
        if (strlen(shorter) < strlen(name))
            longest = name;
    }
    return longest;
}

char *sw_diagnosis_shorten(const struct sw_diagnosis *diagnosis, const char *text)
{
    char *result = sw_copy_text(text);
    for (const char *name; strchr(result, '<') && (name = longest_name_in(diagnosis, result));) {
        SW_AUTO_FREE char *before = result;
        SW_AUTO_FREE char *shorter = sw_short_name(name);
        const char *at = strstr(before, name);
        result = sw_format("%.*s%s%s", (int)(at - before), before, shorter, at + strlen(name));
    }
    return result;
}

struct sw_words sw_diagnosis_time(const struct sw_diagnosis *diagnosis, uint64_t time_ns)
{
    return sw_format_time(sw_recording_realtime(diagnosis->recording, time_ns));
}

/* The text, to free, of the calling function's `format` and the arguments after it. */
#define FORMATTED(format)                                \
    ({                                                   \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        char *formatted = sw_vformat(format, arguments); \
        va_end(arguments);                               \
        formatted;                                       \
    })

static struct sw_row *add_row(sw_row_list *rows, const char *label, char *text)
{
    struct sw_row *row = SW_PUSH(rows);
    row->label = label;
    row->text = text;
    return row;
}

static struct sw_section *add_section(struct sw_diagnosis *diagnosis, enum sw_section_type type)
{
    struct sw_section *section = SW_PUSH(&diagnosis->sections);
    section->type = type;
    return section;
}

struct sw_row *sw_add_fact(struct sw_diagnosis *diagnosis, const char *label, const char *format, ...)
{
    return add_row(&diagnosis->facts, label, FORMATTED(format));
}

struct sw_row *sw_add_row(struct sw_diagnosis *diagnosis, const char *format, ...)
{
    size_t count = diagnosis->sections.count;
    return add_row(count ? &diagnosis->sections.items[count - 1].rows : &diagnosis->facts, NULL,
                   FORMATTED(format));
}

void sw_extend_row(struct sw_row *row, const char *format, ...)
{
    SW_AUTO_FREE char *start = row->text;
    SW_AUTO_FREE char *more = FORMATTED(format);
    row->text = sw_format("%s%s", start, more);
}

void sw_add_heading(struct sw_diagnosis *diagnosis, const char *format, ...)
{
    add_section(diagnosis, SW_SECTION_TABLE)->heading = FORMATTED(format);
}

void sw_add_paragraph(struct sw_diagnosis *diagnosis)
{
    add_section(diagnosis, SW_SECTION_TABLE);
}

void sw_add_note(struct sw_diagnosis *diagnosis, const char *format, ...)
{
    add_row(&add_section(diagnosis, SW_SECTION_NOTE)->rows, NULL, FORMATTED(format));
}

void sw_add_advice(struct sw_diagnosis *diagnosis, const char *advice)
{
    add_row(&add_section(diagnosis, SW_SECTION_ADVICE)->rows, NULL, sw_copy_text(advice));
    /* The JSON writer fills this in. Adding it now fixes its place among the members. */
    sw_json_array_at(diagnosis->details, "advice");
}

static void free_rows(sw_row_list *rows)
{
    SW_EACH(row, rows)
        free(row->text);
    free(rows->items);
}

void sw_diagnosis_free(struct sw_diagnosis *diagnosis)
{
    free(diagnosis->summary);
    free(diagnosis->headline);
    free_rows(&diagnosis->facts);
    SW_EACH(section, &diagnosis->sections) {
        free(section->heading);
        free_rows(&section->rows);
    }
    free(diagnosis->sections.items);
    free(diagnosis->caused_by.items);
    free(diagnosis->causes.items);
    SW_EACH(step, &diagnosis->steps)
        json_decref(step->record);
    free(diagnosis->steps.items);
    SW_EACH(block, &diagnosis->kept)
        free(*block);
    free(diagnosis->kept.items);
    json_decref(diagnosis->details);
    sw_heap_series_free(&diagnosis->heap);
    sw_profile_free(&diagnosis->before.profile);
    sw_profile_free(&diagnosis->profile);
    sw_tracer_free(&diagnosis->tracer);
}
