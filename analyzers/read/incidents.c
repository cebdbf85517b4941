#include "analyzers/read/incidents.h"

#include <stdlib.h>
#include <string.h>

#include "analyzers/read/recorded_notice.h"

#define MAX_EARLIER_CAPTURES 16

static uint64_t size_of(const struct sw_evidence *evidence)
{
    return evidence->row_count * sw_records[evidence->kind].row_size;
}

static void free_evidence(struct sw_gatherer *gatherer, struct sw_evidence *evidence)
{
    gatherer->bytes -= size_of(evidence);
    free(evidence->head);
    free(evidence->rows);
}

static void free_list(struct sw_gatherer *gatherer, sw_evidence_list *list)
{
    SW_EACH(evidence, list)
        free_evidence(gatherer, evidence);
    free(list->items);
    *list = (sw_evidence_list){0};
}

void sw_evidence_replace(struct sw_gatherer *gatherer, struct sw_evidence *evidence,
                         const struct sw_record *record)
{
    const struct sw_record_info *info = &sw_records[record->kind];
    free_evidence(gatherer, evidence);
    char *rows = sw_alloc(record->row_count + 1, info->row_size); /* the spare row is the NUL after a text */
    for (size_t i = 0; i < record->row_count; i++)
        sw_record_row(record, i, rows + i * info->row_size);
    *evidence = (struct sw_evidence){.kind = record->kind,
                                     .time_ns = record->time_ns,
                                     .head = sw_copy(record->head, info->head_size),
                                     .rows = rows,
                                     .row_count = record->row_count};
    gatherer->bytes += size_of(evidence);
}

/* Snapshot numbers restart at 1 after a suspected leak was dismissed, which makes the earlier evidence stale.
 */
static bool starts_over(const sw_evidence_list *pending, const struct sw_record *record)
{
    if (record->kind != SW_RECORD_HEAP || ((const struct sw_heap_head *)record->head)->number != 1)
        return false;
    SW_EACH(evidence, pending)
        if (evidence->kind == SW_RECORD_HEAP)
            return true;
    return false;
}

static void keep_as_earlier(struct sw_gatherer *gatherer, struct sw_incident *incident)
{
    if (incident->earlier.count == MAX_EARLIER_CAPTURES) {
        struct sw_earlier_capture *oldest = incident->earlier.items;
        free_list(gatherer, &oldest->evidence);
        memmove(oldest, oldest + 1, --incident->earlier.count * sizeof *oldest);
    }
    *SW_PUSH(&incident->earlier) = (struct sw_earlier_capture){incident->head, incident->evidence};
    incident->evidence = (sw_evidence_list){0};
}

const char *sw_incident_patterns(const struct sw_recording *recording, const struct sw_incident *incident)
{
    const struct sw_evidence *rule = sw_incident_evidence(incident, SW_RECORD_RULE_TRIPPED, NULL);
    if (rule)
        return *(const char *)rule->rows ? rule->rows : NULL;
    return incident->head.kind < SW_INCIDENT_COUNT ? recording->suppress[incident->head.kind] : NULL;
}

static void take_rule_name(struct sw_incident *incident)
{
    const struct sw_evidence *rule = sw_incident_evidence(incident, SW_RECORD_RULE_TRIPPED, NULL);
    const char *name = rule ? ((const struct sw_rule_head *)rule->head)->name : "";
    if (incident->head.kind == SW_INCIDENT_RULE &&
        sw_rule_name_is_valid(name, strnlen(name, SW_RULE_NAME_SIZE)))
        memcpy(incident->rule, name, sizeof incident->rule);
}

static void take_capture(struct sw_gatherer *gatherer, struct sw_incident_draft *draft,
                         struct sw_recording *recording, const struct sw_record *record)
{
    if (!draft->incident) {
        *SW_PUSH(&recording->incidents) =
            (struct sw_incident){.number = record->incident, .first_captured_ns = record->time_ns};
        draft->incident = recording->incidents.count;
    }
    struct sw_incident *incident = &recording->incidents.items[draft->incident - 1];
    if (incident->captures && sw_incident_patterns(recording, incident))
        keep_as_earlier(gatherer, incident);
    free_list(gatherer, &incident->evidence);
    incident->evidence = draft->pending;
    draft->pending = (sw_evidence_list){0};
    incident->head = *(const struct sw_incident_head *)record->head;
    incident->captures++;
    take_rule_name(incident);
}

static void take_phase(struct sw_gatherer *gatherer, struct sw_incident_draft *draft,
                       struct sw_recording *recording, const struct sw_record *record)
{
    const struct sw_incident_head *head = record->head;
    uint16_t phase = head->phase;
    if (phase == SW_PHASE_CAPTURED)
        take_capture(gatherer, draft, recording, record);
    if (!draft->incident || phase > SW_PHASE_RECLASSIFIED)
        return;
    struct sw_incident *incident = &recording->incidents.items[draft->incident - 1];
    incident->head.notice = sw_recorded_notice(incident->head.kind, head->notice);
    incident->revision = record->sequence;
    if (phase == SW_PHASE_RECLASSIFIED)
        return;
    incident->phase = phase;
    incident->changed_ns = record->time_ns;
}

void sw_gatherer_take(struct sw_gatherer *gatherer, struct sw_recording *recording,
                      const struct sw_record *record)
{
    uint64_t *index = sw_map_at(&gatherer->by_number, record->incident);
    if (!*index) {
        (void)SW_PUSH(&gatherer->drafts);
        *index = gatherer->drafts.count;
    }
    struct sw_incident_draft *draft = &gatherer->drafts.items[*index - 1];
    if (record->kind == SW_RECORD_INCIDENT) {
        take_phase(gatherer, draft, recording, record);
        return;
    }
    if (starts_over(&draft->pending, record))
        free_list(gatherer, &draft->pending);
    sw_evidence_replace(gatherer, SW_PUSH(&draft->pending), record);
}

void sw_gatherer_free(struct sw_gatherer *gatherer, struct sw_recording *recording)
{
    SW_EACH(incident, &recording->incidents) {
        free_list(gatherer, &incident->evidence);
        SW_EACH(capture, &incident->earlier)
            free_list(gatherer, &capture->evidence);
        free(incident->earlier.items);
    }
    free(recording->incidents.items);
    free_evidence(gatherer, &recording->heap);
    free_evidence(gatherer, &recording->peak);
    free_evidence(gatherer, &recording->io_targets);
    free_evidence(gatherer, &recording->oom_kills);
    SW_EACH(draft, &gatherer->drafts)
        free_list(gatherer, &draft->pending);
    free(gatherer->drafts.items);
    sw_map_free(&gatherer->by_number);
}

const struct sw_evidence *sw_incident_evidence(const struct sw_incident *incident, enum sw_record_kind kind,
                                               const struct sw_evidence *after)
{
    const sw_evidence_list *list = &incident->evidence;
    for (size_t i = after ? (size_t)(after - list->items) + 1 : 0; i < list->count; i++)
        if (list->items[i].kind == kind)
            return &list->items[i];
    return NULL;
}
