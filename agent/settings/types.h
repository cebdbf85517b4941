/* The types of setting. A new one is a typedef and a name here, and a row in types.c or text_types.c.
 * Context: hook. */
#pragma once
#include "agent/settings/quantity.h"

#define SW_SETTING_TEXT_SIZE 1024
#define SW_SETTING_COMMAND_SIZE 16384 /* the longest of all values */

/* How each type of setting is stored. */
typedef bool sw_setting_SWITCH;
typedef uint64_t sw_setting_NUMBER;
typedef uint64_t sw_setting_HERTZ;
typedef uint64_t sw_setting_DURATION;     /* nanoseconds */
typedef uint64_t sw_setting_SIZE;         /* bytes */
typedef uint64_t sw_setting_SAMPLE;       /* bytes, or 0 for "all" */
typedef uint64_t sw_setting_RATE;         /* bytes a second */
typedef double sw_setting_PERCENT;        /* 0.8 for 80% */
typedef unsigned sw_setting_CHOICE;       /* the position among the row's choices */
typedef uint64_t sw_setting_EVENTS;       /* a bit for each event, named ones too */
typedef uint64_t sw_setting_KINDS;        /* a bit for each kind of incident */
typedef int sw_setting_SIGNAL;            /* 0 for none */
typedef const char *sw_setting_TEXT;      /* never NULL, and valid for the life of the process */
typedef const char *sw_setting_COMMAND;   /* likewise; for sh -c, or empty */
typedef const char *sw_setting_LABELS;    /* likewise, and under SW_SETTING_TEXT_SIZE; see labels.h */
typedef const char *sw_setting_COUNTER;   /* likewise; the name of any counter, or empty */
typedef const char *sw_setting_THRESHOLD; /* likewise; for threshold.h, or empty */
typedef const char *sw_setting_CAPTURE;   /* likewise; one event or "threads", or empty for auto */
typedef struct {
    uint64_t bytes, millionths; /* a size, or a share of some whole; the other is 0 */
} sw_setting_LIMIT;

extern const struct sw_setting_type sw_type_LIMIT, sw_type_SWITCH, sw_type_NUMBER, sw_type_HERTZ,
    sw_type_DURATION, sw_type_SIZE, sw_type_SAMPLE, sw_type_RATE, sw_type_PERCENT, sw_type_CHOICE,
    sw_type_EVENTS, sw_type_TEXT, sw_type_KINDS, sw_type_SIGNAL, sw_type_COMMAND, sw_type_LABELS,
    sw_type_COUNTER, sw_type_THRESHOLD, sw_type_CAPTURE;

struct sw_setting_range {
    const char *min; /* or the choices, separated by commas */
    const char *max;
};

struct sw_setting_type {
    const char *placeholder; /* as in --interval TIME */
    const char *noun;
    size_t size;
    const struct sw_quantity *quantity;
    /* Stores the value and returns NULL, or stores nothing and returns the cause, which may be empty. */
    const char *(*parse)(const struct sw_setting_type *type, struct sw_setting_range range, const char *text,
                         void *value);
    void (*format)(const struct sw_setting_type *type, struct sw_setting_range range, const void *value,
                   struct sw_phrase *out);
    /* Adds what is allowed. */
    void (*describe)(const struct sw_setting_type *type, struct sw_setting_range range,
                     struct sw_phrase *out);
};
