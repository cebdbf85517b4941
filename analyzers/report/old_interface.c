/* The old interface to diagnoses, until its callers use diagnose/render/. */
#include "analyzers/diagnose/render/diagnose.h"
#include "analyzers/diagnose/render/report.h"
#include "analyzers/page/document.h"
#include "analyzers/report/action_steps.h"

static void add_names(struct sw_diagnosis *diagnosis, sw_name_list *names, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        *SW_PUSH(names) =
            sw_diagnosis_keep(diagnosis, sw_copy_text(json_string_value(json_array_get(array, i))));
}

struct sw_report sw_diagnose_without(struct sw_symbols *symbols, const struct sw_recording *recording,
                                     const struct sw_incident *incident, const char *patterns,
                                     const json_t *ties)
{
    struct sw_report report = {
        .diagnosis = sw_diagnose(symbols, recording, incident, patterns, json_object_get(ties, "sent"))};
    add_names(&report.diagnosis, &report.diagnosis.caused_by, json_object_get(ties, "caused_by"));
    add_names(&report.diagnosis, &report.diagnosis.causes, json_object_get(ties, "causes"));
    sw_diagnosis_add_files(&report.files, &report.diagnosis);
    report.json = sw_diagnosis_json(&report.diagnosis);
    return report;
}

void sw_report_free(struct sw_report *report)
{
    sw_bundle_free(&report->files);
    json_decref(report->json);
    sw_diagnosis_free(&report->diagnosis);
}

char *sw_page_incident(struct sw_report *report, const struct sw_reported_incident *shown,
                       const struct sw_recording *recording, const struct sw_incident *incident,
                       bool with_sources)
{
    (void)recording;
    (void)incident;
    const json_t *steps = json_object_get(report->json, "actions");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *step = json_array_get(steps, i);
        *SW_PUSH(&report->diagnosis.steps) = (struct sw_action_step){
            json_string_value(json_object_get(step, "time")) ?: "",
            sw_diagnosis_keep(&report->diagnosis, sw_step_text(step, false)),
            json_string_value(json_object_get(step, "output")) ?: "", json_incref(step)};
    }
    return sw_page_diagnosis(&report->diagnosis, shown->number, shown->folder, with_sources);
}
