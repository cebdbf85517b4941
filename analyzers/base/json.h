/* jansson, for values that cannot be trusted to be valid JSON. Context: tool. */
#pragma once
#include <jansson.h>
#include <stdio.h>

#define SW_REPORT_FORMAT 1

/* Makes jansson run out of memory as the tool does, and not drop members. The setting is the whole process's,
 * so this is for main and not for a library. */
void sw_json_check_allocations(void);

/* Made safe in the plain style; null for NULL. */
json_t *sw_json_text(const char *untrusted);
/* An integer where the value is whole or large, else three decimals; null if it is not finite. */
json_t *sw_json_number(double value);

void sw_json_set_text(json_t *object, const char *key, const char *untrusted);
void sw_json_set_number(json_t *object, const char *key, double value);

/* The member, which is made if it is missing or of another type. It belongs to `object`. */
json_t *sw_json_array_at(json_t *object, const char *key);
json_t *sw_json_object_at(json_t *object, const char *key);
/* Appends an empty object, which belongs to `array`. */
json_t *sw_json_append_object(json_t *array);
/* Appends the text unless the array has it already. */
void sw_json_add_to_set(json_t *array, const char *untrusted);

void sw_json_write(FILE *out, const json_t *value);
/* The object in a file; an empty one if the file is missing, too large or not such a file. */
json_t *sw_json_load(int folder, const char *name);
/* Returns 0 or -errno. */
int sw_json_save(int folder, const char *name, const json_t *value);
