/* JSON Lines on standard output, without building a tree for each. Context: tool. All zeros is ready. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct sw_lines_out {
    char bytes[64 << 10];
    size_t size;
    int error; /* of the first write that failed; nothing is written after it */
};

void sw_out_flush(struct sw_lines_out *out);
void sw_out_spill(struct sw_lines_out *out, const char *bytes, size_t size);

static inline void sw_out_bytes(struct sw_lines_out *out, const char *bytes, size_t size)
{
    if (size > sizeof out->bytes - out->size) {
        sw_out_spill(out, bytes, size);
        return;
    }
    memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

/* Text that is JSON already. */
static inline void sw_out_raw(struct sw_lines_out *out, const char *json)
{
    sw_out_bytes(out, json, strlen(json));
}

void sw_out_unsigned(struct sw_lines_out *out, uint64_t value);
void sw_out_signed(struct sw_lines_out *out, int64_t value);
/* null if it is not finite. */
void sw_out_real(struct sw_lines_out *out, double value);
/* A string such as "0x1f", since JSON's numbers are not trusted with 64 bits. */
void sw_out_address(struct sw_lines_out *out, uint64_t value);
/* A string, with bytes that are not UTF-8 spelled out as in reports. */
void sw_out_text(struct sw_lines_out *out, const char *untrusted);

static inline void sw_out_boolean(struct sw_lines_out *out, bool value)
{
    sw_out_raw(out, value ? "true" : "false");
}

/* A member after the first. `kind` is the end of a function's name above. */
#define SW_MEMBER(out, key, kind, value) (sw_out_raw(out, ",\"" key "\":"), sw_out_##kind(out, value))

/* How many bytes at the start of the text stand for themselves in a string. */
size_t sw_plain_length(const char *text);
