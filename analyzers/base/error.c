#include "analyzers/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void fill(struct sw_error *error, int number, const char *format,
                                                       va_list arguments)
{
    if (!error)
        return;
    struct sw_error made = {.number = number};
    vsnprintf(made.text, sizeof made.text, format, arguments);
    size_t length = strlen(made.text);
    if (number)
        snprintf(made.text + length, sizeof made.text - length, ": %s", strerror(number));
    made.size = strlen(made.text) + 1;
    *error = made;
}

bool sw_fail(struct sw_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool sw_fail_errno(struct sw_error *error, int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fill(error, abs(number), format, arguments);
    va_end(arguments);
    return false;
}

bool sw_fail_more(struct sw_error *error, const char *format, ...)
{
    if (!error || error->size + 1 >= sizeof error->text)
        return false;
    char *sentence = error->text + error->size;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof error->text - error->size, format, arguments);
    va_end(arguments);
    error->size += strlen(sentence) + 1;
    return false;
}
