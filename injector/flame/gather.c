#include "injector/flame/gather.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/base/text.h"
#include "analyzers/formats/import/scan.h"
#include "injector/flame/faults.h"
#include "injector/flame/piped.h"
#include "injector/inputs.h"
#include "injector/say.h"

#define INCIDENT_STACKS "stacks.folded"
#define INCIDENT_REPORT "report.json"
#define DEFAULT_EVENT "cpu"

struct text_input {
    const char *name;
    const struct sw_text_format *format;
    const char *unit; /* of folded stacks, or NULL */
};

static bool add_recordings(struct sw_gathering *gathering, char *const *paths, size_t count,
                           struct sw_error *error)
{
    struct sw_inputs *inputs = sw_inputs_open(paths, count, gathering->collection.view, error);
    struct sw_profile_kind kind = sw_profile_kind_called(gathering->event ? gathering->event : DEFAULT_EVENT);
    struct sw_profile profile = {0};
    bool good = inputs && sw_inputs_merge(inputs, &kind, &profile, error) &&
                sw_measure_agree(&gathering->measure,
                                 &(struct sw_measured){kind.info.name, true, profile.unit, profile.counted},
                                 paths[0], error);
    if (good)
        sw_collection_add_recorded(&gathering->collection, &profile);
    sw_profile_free(&profile);
    sw_inputs_close(inputs);
    return good;
}

/* Higher is better: the very name that was asked for, the same event, CPU time, anything else. */
static int rank_of(const char *event, const char *wanted)
{
    if (wanted && sw_is_same_event(event, wanted))
        return strcmp(event, wanted) == 0 ? 3 : 2;
    return sw_is_same_event(event, DEFAULT_EVENT) || strstr(event, "cycles");
}

/* Returns NULL if the input lacks the event that the user asked for. */
static const struct sw_imported_event *choose_event(const struct sw_gathering *gathering,
                                                    const struct sw_import *import, const char *name,
                                                    struct sw_error *error)
{
    const char *wanted = gathering->event ? gathering->event : gathering->measure.event;
    const struct sw_imported_event *best = import->events.items;
    struct sw_buffer text;
    FILE *out = sw_buffer_open(&text);
    SW_EACH(each, &import->events) {
        const char *event = each->measured.event;
        int lead = rank_of(event, wanted) - rank_of(best->measured.event, wanted);
        if (lead > 0 || (lead == 0 && each->samples > best->samples))
            best = each;
        fprintf(out, "%s%s (%s sample%s)", ftell(out) ? ", " : "", *event ? event : "no event",
                sw_format_count((double)each->samples).text, sw_plural(each->samples));
    }
    SW_AUTO_FREE char *list = sw_buffer_close(&text);
    const char *chosen = best->measured.event;
    if (gathering->event && *chosen && !sw_is_same_event(chosen, gathering->event)) {
        sw_fail(error, "%s has no samples of \"%s\"; it has %s", name, gathering->event, list);
        return NULL;
    }
    if (import->events.count > 1 && !gathering->event)
        sw_say("%s has several events, which cannot be added: %s. Only %s is used; --event chooses another",
               name, list, *chosen ? chosen : "what has no event");
    return best;
}

static void say_what_does_not_apply(const struct sw_view *view, const struct sw_import *import,
                                    const char *name)
{
    if ((view->from_ns || view->to_ns) && !import->format->has_times)
        sw_say("%s has no times, so --from and --to do not apply to it", name);
    if (*view->threads && !import->has_threads)
        sw_say("%s names no threads, so --thread does not apply to it", name);
    if (view->by_count && !import->format->has_counts)
        sw_say("%s has only totals, so --by count does not apply to it", name);
}

static bool agrees_on_sides(struct sw_gathering *gathering, const struct sw_import *import, const char *name,
                            struct sw_error *error)
{
    bool is_differential = import->format == &sw_folded_diff_text;
    bool has_others = gathering->text_count || !sw_collection_is_empty(&gathering->collection);
    if (has_others && is_differential != gathering->is_differential)
        return sw_fail(error, "%s is %sa differential, unlike the other inputs; draw them apart", name,
                       is_differential ? "" : "not ");
    gathering->is_differential = is_differential;
    gathering->text_count++;
    return true;
}

static bool add_import(struct sw_gathering *gathering, const struct sw_import *import,
                       struct text_input input, struct sw_error *error)
{
    const struct sw_view *view = gathering->collection.view;
    const struct sw_imported_event *chosen = choose_event(gathering, import, input.name, error);
    if (!chosen || !agrees_on_sides(gathering, import, input.name, error))
        return false;
    struct sw_measured measured = chosen->measured;
    struct sw_selection selection = {.has_threads = import->has_threads,
                                     .scale = 1,
                                     .by_count = view->by_count && import->format->has_counts};
    if (selection.by_count)
        measured = (struct sw_measured){.event = measured.event, .has_unit = true};
    else if (!measured.has_unit && input.unit)
        measured = sw_measured_in(input.unit, &selection.scale);
    else if (!measured.has_unit && !gathering->unitless_input)
        gathering->unitless_input = sw_copy_text(input.name);
    if (!sw_measure_agree(&gathering->measure, &measured, input.name, error))
        return false;
    say_what_does_not_apply(view, import, input.name);
    sw_collection_add_text(&gathering->collection, &chosen->profile, selection);
    selection.is_before = true;
    sw_collection_add_text(&gathering->collection, &chosen->before, selection);
    return true;
}

static void fail_as_empty(const struct sw_import *import, const char *name, struct sw_error *error)
{
    if (import->faults)
        sw_fail(error, "%s has no stack that can be read as %s; --from-format names another format", name,
                import->format->description);
    else if (import->format->has_times && (import->from_ns || import->to_ns))
        sw_fail(error, "%s has no samples between --from and --to", name);
    else
        sw_fail(error, "%s is empty: it holds no stacks", name);
}

static bool add_text(struct sw_gathering *gathering, FILE *in, struct text_input input,
                     struct sw_error *error)
{
    const struct sw_view *view = gathering->collection.view;
    struct sw_fault_log log = {.input = input.name};
    struct sw_import import = {.tracer = &gathering->collection.tracer,
                               .format = input.format,
                               .from_ns = view->from_ns,
                               .to_ns = view->to_ns,
                               .on_fault = sw_fault_log_add,
                               .context = &log};
    sw_import_read(&import, in);
    sw_fault_log_finish(&log);
    gathering->unread_lines += import.faults;
    gathering->stackless_threads += import.stackless_threads;
    if (import.remark)
        sw_say("%s: %s", input.name, import.remark);
    bool good = false;
    if (import.refusal.size)
        sw_fail(error, "cannot read %s: %s", input.name, import.refusal.text);
    else if (import.events.count)
        good = add_import(gathering, &import, input, error);
    else
        fail_as_empty(&import, input.name, error);
    sw_import_free(&import);
    return good;
}

static bool add_file(struct sw_gathering *gathering, struct text_input input, struct sw_error *error)
{
    FILE *in = fopen(input.name, "re");
    if (!in)
        return sw_fail_errno(error, errno, "cannot read %s", input.name);
    bool good = add_text(gathering, in, input, error);
    fclose(in);
    return good;
}

static bool has_file(const char *folder, const char *name)
{
    SW_AUTO_FREE char *path = sw_format("%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

/* An incident's stacks are in the unit of its report's culprits. */
static bool add_incident_stacks(struct sw_gathering *gathering, const char *path, struct sw_error *error)
{
    SW_AUTO_FREE char *report_path =
        sw_format("%.*s" INCIDENT_REPORT, (int)(sw_last_component(path) - path), path);
    json_t *report = json_load_file(report_path, 0, NULL);
    json_t *culprit = json_array_get(json_object_get(report, "culprits"), 0);
    const char *unit = json_string_value(json_object_get(culprit, "unit"));
    bool good = add_file(gathering,
                         unit ? (struct text_input){path, &sw_folded_text, unit}
                              : (struct text_input){path, gathering->format, gathering->unit},
                         error);
    json_decref(report);
    return good;
}

static bool is_recorded(const char *path)
{
    return strcmp(path, "-") != 0 && !has_file(path, INCIDENT_STACKS) && sw_is_recorded_input(path);
}

static bool add_unrecorded(struct sw_gathering *gathering, const char *path, struct sw_error *error)
{
    if (strcmp(path, "-") == 0)
        return add_text(gathering, stdin,
                        (struct text_input){"standard input", gathering->format, gathering->unit}, error);
    if (has_file(path, INCIDENT_STACKS)) {
        SW_AUTO_FREE char *stacks =
            sw_format("%s%s" INCIDENT_STACKS, path, sw_ends_with(path, "/") ? "" : "/");
        return add_incident_stacks(gathering, stacks, error);
    }
    if (strcmp(sw_last_component(path), INCIDENT_STACKS) == 0)
        return add_incident_stacks(gathering, path, error);
    return add_file(gathering, (struct text_input){path, gathering->format, gathering->unit}, error);
}

static bool add_all(struct sw_gathering *gathering, char *const *paths, size_t count, struct sw_error *error)
{
    SW_ARRAY(char *) recorded = {0};
    SW_ARRAY(char *) others = {0};
    struct sw_piped_recording piped = {0};
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        if (strcmp(paths[i], "-") == 0 && sw_stdin_is_recording()) {
            good = sw_piped_recording_save(&piped, error);
            *SW_PUSH(&recorded) = piped.path;
        } else if (is_recorded(paths[i])) {
            *SW_PUSH(&recorded) = paths[i];
        } else {
            *SW_PUSH(&others) = paths[i];
        }
    }
    good = good && (!recorded.count || add_recordings(gathering, recorded.items, recorded.count, error));
    SW_EACH(path, &others)
        good = good && add_unrecorded(gathering, *path, error);
    if (piped.file)
        fclose(piped.file);
    free((void *)recorded.items);
    free((void *)others.items);
    return good;
}

bool sw_gather(struct sw_gathering *gathering, char *const *paths, size_t count, struct sw_error *error)
{
    struct sw_measure *measure = &gathering->measure;
    if (gathering->unit) {
        double scale = 1;
        struct sw_measured given = sw_measured_in(gathering->unit, &scale);
        sw_measure_agree(measure, &given, "--unit", NULL);
    }
    if (!add_all(gathering, paths, count, error))
        return false;
    if (gathering->unitless_input && measure->unit_from)
        sw_say("%s states no unit, so its counts are taken as %s, like those of %s; --unit states it",
               gathering->unitless_input, sw_measure_unit_name(measure), measure->unit_from);
    gathering->collection.profile.unit = measure->unit;
    gathering->collection.profile.counted = measure->counted;
    if (!sw_collection_is_empty(&gathering->collection))
        return true;
    return gathering->collection.filtered ? sw_fail(error, "the filters leave no stack to draw")
                                          : sw_fail(error, "every count is 0, so there is nothing to draw");
}

void sw_gathering_free(struct sw_gathering *gathering)
{
    sw_collection_free(&gathering->collection);
    sw_measure_free(&gathering->measure);
    free(gathering->unitless_input);
}
