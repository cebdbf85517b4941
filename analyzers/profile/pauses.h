/* Pauses, as reports and summary.json show them. Context: tool. */
#pragma once
#include "analyzers/base/json.h"
#include "analyzers/base/text.h"
#include "analyzers/read/recording.h"

struct sw_pause_words {
    const char *name, *phrase;
};

/* An unknown cause is allowed. */
struct sw_pause_words sw_pause_cause_words(uint32_t cause);

/* `label` is the program's own word for the cause, or else the cause's name; `text` is its phrase. */
struct sw_pause_phrase {
    char label[SW_PAUSE_LABEL_SIZE], text[2 * SW_PAUSE_LABEL_SIZE];
};
struct sw_pause_phrase sw_pause_phrase_of(const struct sw_pause_row *row);

/* 2027-01-05T09:30:12.345Z */
struct sw_words sw_pause_time(const struct sw_recording *recording, uint64_t time_ns);

/* The `limit` longest of the rows, oldest first. Free its items. */
sw_pause_list sw_longest_pauses(const struct sw_pause_row *rows, size_t count, size_t limit);

json_t *sw_pause_json(const struct sw_recording *recording, const struct sw_pause_row *row);
json_t *sw_pause_totals_json(const struct sw_pauses_head *totals);

/* A process's member of summary.json; NULL if it never paused. */
json_t *sw_pauses_json(const struct sw_recording *recording);
