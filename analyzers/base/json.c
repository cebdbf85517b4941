#include "analyzers/base/json.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/base/output.h"
#include "analyzers/base/text.h"

#define MAX_LOADED_BYTES (16 << 20)

static void *allocate(size_t size)
{
    return sw_resize(NULL, size, 1);
}

void sw_json_check_allocations(void)
{
    json_set_alloc_funcs(allocate, free);
}

json_t *sw_json_text(const char *untrusted)
{
    if (!untrusted)
        return json_null();
    SW_AUTO_FREE char *safe = sw_text_safe(untrusted, SW_TEXT_PLAIN);
    return json_string(safe);
}

json_t *sw_json_number(double value)
{
    if (!(fabs(value) < 1e308)) /* rounded for writing, the very largest would overflow a reader */
        return json_null();
    if (fabs(value) >= 0x1p63)
        return json_real(value);
    if (value == round(value) || fabs(value) >= 1000)
        return json_integer(llround(value));
    return json_real(round(value * 1000) / 1000);
}

void sw_json_set_text(json_t *object, const char *key, const char *untrusted)
{
    json_object_set_new(object, key, sw_json_text(untrusted));
}

void sw_json_set_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, sw_json_number(value));
}

json_t *sw_json_array_at(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

json_t *sw_json_object_at(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *sw_json_append_object(json_t *array)
{
    json_t *object = json_object();
    return json_array_append_new(array, object) == 0 ? object : NULL;
}

void sw_json_add_to_set(json_t *array, const char *untrusted)
{
    json_t *text = sw_json_text(untrusted);
    size_t index = 0;
    while (index < json_array_size(array) && !json_equal(json_array_get(array, index), text))
        index++;
    if (index == json_array_size(array))
        json_array_append(array, text);
    json_decref(text);
}

void sw_json_write(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

static size_t read_some(void *buffer, size_t size, void *fd)
{
    return (size_t)read(*(int *)fd, buffer, size);
}

json_t *sw_json_load(int folder, const char *name)
{
    json_t *value = NULL;
    int fd = sw_file_open(folder, name);
    if (fd >= 0) {
        struct stat status;
        if (fstat(fd, &status) == 0 && status.st_size <= MAX_LOADED_BYTES)
            value = json_load_callback(read_some, &fd, 0, NULL);
        close(fd);
    }
    if (json_is_object(value))
        return value;
    json_decref(value);
    return json_object();
}

int sw_json_save(int folder, const char *name, const json_t *value)
{
    struct sw_bundle bundle = {0};
    sw_json_write(sw_bundle_add(&bundle, name), value);
    int result = sw_bundle_save(&bundle, folder);
    sw_bundle_free(&bundle);
    return result;
}
