/* The program's own meters, in words and in JSON. Context: tool. */
#pragma once
#include "analyzers/base/json.h"
#include "analyzers/base/text.h"
#include "analyzers/read/recording.h"

/* A number of any sign and size, without rounding. */
json_t *sw_level_json(double level);

/* Text for the caller to free: "1,500 ended, now 30/s"; a rate of 0 is left out. */
char *sw_meter_count_words(enum sw_meter_type type, const struct sw_meter_value *value, double rate);
/* The same with a span's durations, or else a gauge's level. */
char *sw_meter_words(enum sw_meter_type type, const struct sw_meter_value *value, double rate);

json_t *sw_meter_json(enum sw_meter_type type, const struct sw_meter_value *value);

/* Each meter's last reading, by name. NULL if the process has none. */
json_t *sw_meters_json(const struct sw_recording *recording);
