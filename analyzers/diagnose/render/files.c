#include "analyzers/diagnose/render/report.h"
#include "analyzers/draw/flame.h"

static void add_baseline(struct sw_bundle *files, const struct sw_diagnosis *diagnosis, const char *subject)
{
    const struct sw_baseline *before = &diagnosis->before;
    SW_AUTO_FREE char *title = sw_format("%s, against the calm before it", subject);
    SW_AUTO_FREE char *subtitle =
        sw_format("Before: %s of calm, scaled to the incident's %s. Colours compare shares of "
                  "each side's total, which are estimates.",
                  sw_format_duration(before->ns).text, sw_format_duration(before->scaled_ns).text);
    sw_profile_write_folded(sw_bundle_add(files, "before.folded"), &before->profile);
    sw_flame_write_svg(
        sw_bundle_add(files, "change.svg"), &before->profile, &diagnosis->profile,
        &(struct sw_flame){
            .title = title, .subtitle = subtitle, .before_label = "the calm", .after_label = "the incident"});
}

void sw_diagnosis_add_files(struct sw_bundle *files, const struct sw_diagnosis *diagnosis)
{
    SW_AUTO_FREE char *subject = sw_diagnosis_subject(diagnosis);
    if (diagnosis->heap.count)
        sw_heap_series_write(&diagnosis->heap, files);
    if (diagnosis->before.ns > 0)
        add_baseline(files, diagnosis, subject);
    if (diagnosis->lock_graph.title) {
        sw_lock_graph_write_dot(sw_bundle_add(files, "locks.dot"), &diagnosis->lock_graph);
        sw_lock_graph_write_svg(sw_bundle_add(files, "locks.svg"), &diagnosis->lock_graph);
    }
    sw_profile_write_folded(sw_bundle_add(files, "stacks.folded"), &diagnosis->profile);
    sw_profile_write_flame(sw_bundle_add(files, "flame.svg"), &diagnosis->profile, subject,
                           diagnosis->summary);
    sw_diagnosis_write_text(sw_bundle_add(files, "report.txt"), diagnosis);
    /* report.json is last, so that whoever sees it change finds the other files current. */
    json_t *json = sw_diagnosis_json(diagnosis);
    sw_json_write(sw_bundle_add(files, "report.json"), json);
    json_decref(json);
}
