/* Untrusted strings made safe to show, and numbers as people read them. Context: tool. */
#pragma once
#include <stdio.h>

#include "agent/abi/counters.h"
#include "analyzers/base/buffer.h"
#include "analyzers/base/memory.h"

/* Every style gives one line of valid UTF-8. Control characters, invalid bytes and the characters that
 * reorder text are spelled out, as \n, \x1b or \u202e. */
enum sw_text_style {
    SW_TEXT_PLAIN,  /* terminals, text files and JSON strings */
    SW_TEXT_FOLDED, /* a frame of a folded stack: ';' becomes ':' */
    SW_TEXT_XML,    /* content or an attribute's value, in XML or HTML */
    SW_TEXT_QUOTED, /* between double quotes, as in DOT: '"' and '\' get a backslash */
};

/* NULL is written as nothing. */
void sw_text_write(FILE *out, const char *untrusted, enum sw_text_style style);

/* The same as a string for the caller to free. */
char *sw_text_safe(const char *untrusted, enum sw_text_style style);

/* printf of one line, made safe in the plain style, and then a newline. */
void sw_text_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returned by value, so that `sw_format_size(n).text` can be an argument of printf. */
struct sw_words {
    char text[48];
};

struct sw_words sw_format_size(double bytes);         /* 512 B, 4.1 MiB, 41 MiB */
struct sw_words sw_format_duration(double ns);        /* 250 ms, 1.2 s, 3 min 20 s */
struct sw_words sw_format_count(double count);        /* 1,234,567 */
struct sw_words sw_format_percent(double share);      /* 0.97 is 97%, 0.004 is 0.4% */
struct sw_words sw_format_time(uint64_t realtime_ns); /* 2027-01-05T09:30:12Z */
struct sw_words sw_format_signal(int signal);         /* SIGKILL, signal 35 */
struct sw_words sw_format_value(double value, enum sw_unit unit);
/* 4.1 MiB/s, 1,200/s; nanoseconds per second read as a percentage. */
struct sw_words sw_format_rate(double per_second, enum sw_unit unit);
/* Either of those, for a value that may be negative or a fraction of a count: -1.5, 0.25/s. */
struct sw_words sw_format_measure(double value, enum sw_unit unit, bool per_second);

/* Joins a function to its caller in a stack on one line. No sign would do: C++ names have them all. */
#define SW_CALLED_FROM "  from  "

/* "s", unless `count` is 1. */
const char *sw_plural(uint64_t count);
