/* The whole program stood still: when, for how long and why. */
#include <stdlib.h>
#include <string.h>

#include "analyzers/base/clock.h"
#include "analyzers/diagnose/sections.h"
#include "analyzers/profile/pauses.h"

#define MAX_SHOWN 20

/* Only the longest pause's cause is blamed: a quick fork is not at fault for a long stop. */
static void blame(struct sw_diagnosis *diagnosis, const sw_pause_list *pauses,
                  const struct sw_pause_row *longest)
{
    SW_EACH(row, pauses)
        if (row->cause == longest->cause && row->stack &&
            memcmp(row->label, longest->label, sizeof row->label) == 0)
            sw_profile_add(&diagnosis->profile, sw_diagnosis_trace(diagnosis, row->stack),
                           (double)row->length_ns);
    sw_choose_blame(diagnosis);
}

/* Brief pauses are a problem by their sum, so the first line gives that. NULL if it adds little. */
static char *sum_text(const struct sw_pauses_head *totals, const struct sw_pause_row *longest)
{
    const struct sw_pause_total *total =
        longest->cause < SW_PAUSE_CAUSE_COUNT ? &totals->causes[longest->cause] : NULL;
    if (!total || total->ns < SW_SECOND_NS || total->ns < 2 * sw_pause_mean_ns(longest))
        return NULL;
    return sw_format("; %s such pauses took %s in all", sw_format_count((double)total->count).text,
                     sw_format_duration((double)total->ns).text);
}

static void summarise(struct sw_diagnosis *diagnosis, const struct sw_pauses_head *totals,
                      const struct sw_pause_row *longest)
{
    SW_AUTO_FREE char *sum = sum_text(totals, longest);
    const char *place = sw_blamed_place(diagnosis, NULL);
    struct sw_pause_words cause = sw_pause_cause_words(longest->cause);
    diagnosis->summary = sw_format(
        "the program stood still for %s%s %s%s%s%s", longest->length_ns < longest->span_ns ? "about " : "",
        sw_format_duration((double)sw_pause_mean_ns(longest)).text, sw_pause_phrase_of(longest).text,
        place ? ", from " : "", place ? place : "", sum ? sum : "");
    sw_json_set_text(diagnosis->details, "cause", cause.name);
    if (*longest->label)
        sw_json_set_text(diagnosis->details, "label", sw_pause_phrase_of(longest).label);
    sw_json_set_number(diagnosis->details, "longest_ns", (double)sw_pause_mean_ns(longest));
}

static void describe_pause(struct sw_diagnosis *diagnosis, const struct sw_pause_row *row)
{
    const struct sw_recording *recording = diagnosis->recording;
    char *detail;
    if (row->stack)
        detail = sw_trace_own_text(sw_diagnosis_trace(diagnosis, row->stack), SW_FRAMES_SHOWN);
    else if (row->length_ns < row->span_ns || row->count > 1)
        detail = sw_format("%u pause%s within the next %s", row->count, sw_plural(row->count),
                           sw_format_duration((double)row->span_ns).text);
    else
        detail = sw_copy_text("");
    sw_add_row(diagnosis, "%s  %8s  %-9s  %s", sw_pause_time(recording, row->start_ns).text,
               sw_format_duration((double)row->length_ns).text, sw_pause_phrase_of(row).label, detail);
    json_array_append_new(sw_json_array_at(diagnosis->details, "pauses"), sw_pause_json(recording, row));
    free(detail);
}

static void describe_totals(struct sw_diagnosis *diagnosis, const struct sw_pauses_head *totals)
{
    sw_add_heading(diagnosis, "Since the process began (causes may overlap)");
    for (uint32_t cause = 0; cause < SW_PAUSE_CAUSE_COUNT; cause++) {
        const struct sw_pause_total *total = &totals->causes[cause];
        if (total->count)
            sw_add_row(diagnosis, "%8s  %-9s  %s pause%s", sw_format_duration((double)total->ns).text,
                       sw_pause_cause_words(cause).name, sw_format_count((double)total->count).text,
                       sw_plural(total->count));
    }
    json_object_set_new(diagnosis->details, "by_cause", sw_pause_totals_json(totals));
}

void sw_diagnose_pause(struct sw_diagnosis *diagnosis)
{
    const struct sw_evidence *evidence = sw_diagnosis_evidence(diagnosis, SW_RECORD_PAUSES);
    diagnosis->title = "PAUSE";
    diagnosis->profile.unit = SW_UNIT_NS;
    if (!evidence || !evidence->row_count) {
        diagnosis->summary = sw_format("the program stood still for %s, but the record of why is lost",
                                       sw_format_duration(diagnosis->incident->head.value).text);
        return;
    }
    sw_pause_list shown = sw_longest_pauses(evidence->rows, evidence->row_count, MAX_SHOWN);
    const struct sw_pause_row *longest = shown.items;
    SW_EACH(row, &shown)
        if (sw_pause_mean_ns(row) > sw_pause_mean_ns(longest))
            longest = row;
    blame(diagnosis, &shown, longest);
    summarise(diagnosis, evidence->head, longest);
    sw_add_blame(diagnosis);
    sw_add_heading(diagnosis, shown.count < evidence->row_count ? "The longest pauses" : "Pauses");
    SW_EACH(row, &shown)
        describe_pause(diagnosis, row);
    describe_totals(diagnosis, evidence->head);
    free(shown.items);
}
