#include "injector/top/recorded.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/clock.h"
#include "analyzers/diagnose/render/diagnose.h"
#include "analyzers/diagnose/render/report.h"
#include "analyzers/run/incidents.h"
#include "analyzers/run/names.h"
#include "injector/live_recording.h"

#define NAMING_GAP_MS 5000 /* a perf map may be large */

bool sw_recorded_open(struct sw_recorded *recorded)
{
    const struct sw_top_process *process = recorded->process;
    int file = sw_open_live_recording(&process->view.header, process->ring_name, &process->ring_file);
    if (file >= 0)
        recorded->recording = sw_recording_adopt(file, process->view.header.program);
    return file != -EPERM;
}

static void name_generated_code(struct sw_recorded *recorded)
{
    const struct sw_recording *recording = recorded->recording;
    if (recording->stacks.count == recorded->named_stacks || sw_now_ms() - recorded->named_ms < NAMING_GAP_MS)
        return;
    sw_name_generated_code(recorded->symbols, recording);
    recorded->named_stacks = recording->stacks.count;
    recorded->named_ms = sw_now_ms();
}

static void copy_report_text(const struct sw_diagnosis *diagnosis, struct sw_top_incident *shown)
{
    static const char cut[] = "\n(The rest is in report.txt.)\n";
    struct sw_buffer buffer;
    sw_diagnosis_write_text(sw_buffer_open(&buffer), diagnosis);
    SW_AUTO_FREE char *text = sw_buffer_close(&buffer);
    if ((size_t)snprintf(shown->report, sizeof shown->report, "%s", text) >= sizeof shown->report)
        memcpy(shown->report + sizeof shown->report - sizeof cut, cut, sizeof cut);
}

/* False if the incident does not count. */
static bool diagnose(const struct sw_recorded *recorded, const struct sw_incident *incident,
                     struct sw_top_incident *shown)
{
    const struct sw_recording *recording = recorded->recording;
    struct sw_incident capture;
    if (sw_judge_incident(recorded->symbols, NULL, recording, incident, false, &capture) != SW_OUTCOME_COUNTS)
        return false;
    SW_AUTO_FREE char *patterns = sw_patterns_for(NULL, recording, incident);
    struct sw_diagnosis diagnosis = sw_diagnose(recorded->symbols, recording, &capture, patterns, NULL);
    SW_AUTO_FREE char *shortened = sw_diagnosis_shorten(&diagnosis, diagnosis.summary);
    SW_AUTO_FREE char *summary = sw_text_safe(shortened, SW_TEXT_PLAIN);
    *shown =
        (struct sw_top_incident){.number = incident->number,
                                 .revision = incident->revision,
                                 .realtime_ns = sw_recording_realtime(recording, capture.head.tripped_ns),
                                 .kind = incident->head.kind,
                                 .ongoing = diagnosis.status == SW_STATUS_ONGOING && !capture.head.notice};
    snprintf(shown->status, sizeof shown->status, "%s",
             capture.head.notice ? "notice" : sw_status_name(diagnosis.status));
    snprintf(shown->summary, sizeof shown->summary, "%s", summary);
    copy_report_text(&diagnosis, shown);
    sw_diagnosis_free(&diagnosis);
    return true;
}

static const struct sw_top_incident *find_current(const struct sw_top_incidents *list,
                                                  const struct sw_incident *incident)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->items[i].number == incident->number && list->items[i].revision == incident->revision)
            return &list->items[i];
    return NULL;
}

static void list_incidents(struct sw_recorded *recorded, struct sw_top_incidents *list)
{
    SW_AUTO_FREE struct sw_top_incidents *before = sw_copy(list, sizeof *list);
    size_t left = recorded->recording->incidents.count;
    for (list->count = 0; left && list->count < SW_TOP_MAX_INCIDENTS;) {
        const struct sw_incident *incident = &recorded->recording->incidents.items[--left];
        const struct sw_top_incident *current = find_current(before, incident);
        if (current)
            list->items[list->count++] = *current;
        else if (sw_map_get(&recorded->left_out, incident->number) == incident->revision)
            continue;
        else if (diagnose(recorded, incident, &list->items[list->count]))
            list->count++;
        else
            *sw_map_at(&recorded->left_out, incident->number) = incident->revision;
    }
    list->has_older = left > 0;
}

static void describe_ending(const struct sw_recording *recording, char *text, size_t size)
{
    static const char *const phrases[] = {
        [SW_ENDING_RUNNING] = "",
        [SW_ENDING_EXEC] = "went on as another program",
        [SW_ENDING_AGENT_OFF] = "the agent switched off",
        [SW_ENDING_DETACHED] = "",
        [SW_ENDING_UNKNOWN] = "killed, or exited without recording it",
    };
    if (recording->ending == SW_ENDING_EXIT)
        snprintf(text, size, "exited with status %d", recording->end_status);
    else if (recording->ending == SW_ENDING_SIGNAL)
        snprintf(text, size, "died of signal %d (%s)", recording->end_status,
                 strsignal(recording->end_status));
    else
        snprintf(text, size, "%s", phrases[recording->ending]);
}

void sw_recorded_update(struct sw_recorded *recorded, struct sw_top_detail *detail)
{
    char *remark = detail->incidents.remark;
    size_t room = sizeof detail->incidents.remark;
    if (!recorded->recording)
        sw_recorded_open(recorded);
    if (!recorded->recording) {
        snprintf(remark, room, "unknown: no recording of it can be read");
        return;
    }
    const struct sw_recording *recording = recorded->recording;
    if (!sw_recording_update(recorded->recording))
        return;
    if (recording->status.refusal[0])
        snprintf(remark, room, "the recording: %s", recording->status.refusal);
    else
        snprintf(remark, room, "%s", recording->status.damaged_bytes ? "the recording is damaged" : "");
    name_generated_code(recorded);
    list_incidents(recorded, &detail->incidents);
    describe_ending(recording, detail->ending, sizeof detail->ending);
}
