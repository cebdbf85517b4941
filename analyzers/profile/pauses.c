#include "analyzers/profile/pauses.h"

#include <stdlib.h>
#include <string.h>

#define MAX_LISTED 200

struct sw_pause_words sw_pause_cause_words(uint32_t cause)
{
#define WORDS(id, name, phrase) {#name, phrase},
    static const struct sw_pause_words words[] = {SW_PAUSE_CAUSES(WORDS){"unknown", "for an unknown cause"}};
    return words[cause < SW_PAUSE_CAUSE_COUNT ? cause : SW_PAUSE_CAUSE_COUNT];
}

struct sw_pause_phrase sw_pause_phrase_of(const struct sw_pause_row *row)
{
    struct sw_pause_phrase phrase;
    struct sw_pause_words words = sw_pause_cause_words(row->cause);
    snprintf(phrase.label, sizeof phrase.label, "%.*s", SW_PAUSE_LABEL_SIZE - 1,
             *row->label ? row->label : words.name);
    if (*row->label)
        snprintf(phrase.text, sizeof phrase.text, "for \"%s\"", phrase.label);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s", words.phrase);
    return phrase;
}

struct sw_words sw_pause_time(const struct sw_recording *recording, uint64_t time_ns)
{
    uint64_t realtime_ns = sw_recording_realtime(recording, time_ns);
    struct sw_words words = sw_format_time(realtime_ns);
    size_t length = strcspn(words.text, "Z");
    snprintf(words.text + length, sizeof words.text - length, ".%03uZ",
             (unsigned)(realtime_ns / 1000000 % 1000));
    return words;
}

static int longest_first(const void *left, const void *right)
{
    return SW_COMPARE(sw_pause_mean_ns(right), sw_pause_mean_ns(left));
}

static int oldest_first(const void *left, const void *right)
{
    return SW_COMPARE(((const struct sw_pause_row *)left)->start_ns,
                      ((const struct sw_pause_row *)right)->start_ns);
}

static void cut_to(sw_pause_list *list, size_t limit)
{
    SW_SORT(list, longest_first);
    if (list->count > limit)
        list->count = limit;
}

sw_pause_list sw_longest_pauses(const struct sw_pause_row *rows, size_t count, size_t limit)
{
    sw_pause_list list = {0};
    uint64_t to_beat = 0;
    for (size_t i = 0; i < count; i++) {
        if (sw_pause_mean_ns(&rows[i]) >= to_beat)
            *SW_PUSH(&list) = rows[i];
        if (list.count > 2 * limit) {
            cut_to(&list, limit);
            to_beat = sw_pause_mean_ns(&list.items[limit - 1]) + 1;
        }
    }
    cut_to(&list, limit);
    SW_SORT(&list, oldest_first);
    return list;
}

json_t *sw_pause_json(const struct sw_recording *recording, const struct sw_pause_row *row)
{
    json_t *pause = json_object();
    sw_json_set_text(pause, "cause", sw_pause_cause_words(row->cause).name);
    if (*row->label)
        sw_json_set_text(pause, "label", sw_pause_phrase_of(row).label);
    sw_json_set_text(pause, "start", sw_pause_time(recording, row->start_ns).text);
    sw_json_set_text(pause, "end", sw_pause_time(recording, row->start_ns + row->span_ns).text);
    sw_json_set_number(pause, "ns", (double)row->length_ns);
    sw_json_set_number(pause, "count", row->count);
    json_object_set_new(
        pause, "exact",
        json_boolean(row->count == 1 && row->length_ns == row->span_ns && !sw_pause_is_inferred(row->cause)));
    return pause;
}

json_t *sw_pause_totals_json(const struct sw_pauses_head *totals)
{
    json_t *causes = json_object();
    for (uint32_t cause = 0; cause < SW_PAUSE_CAUSE_COUNT; cause++) {
        if (!totals->causes[cause].count)
            continue;
        json_t *total = sw_json_object_at(causes, sw_pause_cause_words(cause).name);
        sw_json_set_number(total, "ns", (double)totals->causes[cause].ns);
        sw_json_set_number(total, "count", (double)totals->causes[cause].count);
    }
    return causes;
}

json_t *sw_pauses_json(const struct sw_recording *recording)
{
    json_t *pauses =
        json_pack("{so s[]}", "by_cause", sw_pause_totals_json(&recording->pause_totals), "list");
    if (!json_object_size(json_object_get(pauses, "by_cause"))) {
        json_decref(pauses);
        return NULL;
    }
    sw_pause_list listed = sw_longest_pauses(recording->pauses.items, recording->pauses.count, MAX_LISTED);
    SW_EACH(row, &listed)
        json_array_append_new(json_object_get(pauses, "list"), sw_pause_json(recording, row));
    sw_json_set_number(pauses, "unlisted", (double)(recording->pauses.count - listed.count));
    free(listed.items);
    return pauses;
}
