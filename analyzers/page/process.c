/* One process's part of the page. */
#include <stdlib.h>

#include "analyzers/page/html.h"
#include "analyzers/page/parts.h"

/* While the program runs the page is written often, so its profiles use at most this many samples. */
#define QUICK_SAMPLES 100000

static const struct sw_page_detail full = {.points = 720, .nodes = 12000, .rows = 60000, .samples = SIZE_MAX};
static const struct sw_page_detail brief = {.points = 240, .nodes = 1000, .rows = 3000, .samples = SIZE_MAX};

static void add_marks(json_t *part, const struct sw_page_process *process)
{
    const struct sw_recording *recording = process->recording;
    json_t *marks = sw_json_array_at(part, "incidents");
    double started_ns = (double)recording->process.started_ns;
    SW_EACH(shown, &process->marks) {
        const struct sw_incident *incident = shown->incident;
        uint64_t end_ns = shown->status == SW_STATUS_ONGOING ? recording->last_ns : incident->changed_ns;
        json_t *mark = sw_json_append_object(marks);
        sw_json_set_number(mark, "number", shown->number);
        sw_json_set_text(mark, "kind", sw_incidents[incident->head.kind].name);
        sw_json_set_text(mark, "severity", sw_severity_name(incident->head.notice));
        sw_json_set_text(mark, "summary", shown->summary);
        sw_json_set_number(mark, "fromMs", ((double)incident->head.began_ns - started_ns) / 1e6);
        sw_json_set_number(mark, "capturedMs", ((double)incident->head.captured_ns - started_ns) / 1e6);
        sw_json_set_number(mark, "toMs", ((double)end_ns - started_ns) / 1e6);
        SW_AUTO_FREE char *series = sw_page_tripped_series(recording, incident);
        if (*series)
            sw_json_set_text(mark, "counter", series);
    }
}

char *sw_page_process(const struct sw_page_process *process)
{
    const struct sw_recording *recording = process->recording;
    /* DWARF is slow to load, and adds only inlined frames. At the end profile/ has needed it anyway. */
    struct sw_tracer tracer = {
        .symbols = process->symbols, .filter = &process->filter, .names_only = process->is_quick};
    struct sw_page_detail detail = process->is_brief ? brief : full;
    if (process->is_quick)
        detail.samples = QUICK_SAMPLES;
    json_t *part = json_object();
    sw_json_set_text(part, "id", process->id);
    sw_json_set_text(part, "program", recording->process.program);
    sw_json_set_number(part, "pid", recording->process.head.pid);
    sw_json_set_number(part, "startedMs", (double)recording->process.head.realtime_ns / 1e6);
    json_object_set_new(part, "namesOnly", json_boolean(tracer.names_only));
    sw_page_add_series(part, recording, detail.points);
    add_marks(part, process);
    json_object_set_new(part, "profiles", sw_page_profiles(&tracer, recording, &detail));
    sw_tracer_free(&tracer);
    return sw_html_data("process-data", part);
}
