/* Writes protocol buffers, as far as pprof needs them. Context: tool. */
#pragma once
#include <stdint.h>

#include "analyzers/base/memory.h"

/* An encoded message, or the contents of a packed field. All zeros is an empty one. */
typedef SW_ARRAY(uint8_t) sw_proto;

/* One element of a packed field. */
void sw_proto_element(sw_proto *packed, uint64_t value);
/* Any integer or boolean. Zero is the default, and is left out. */
void sw_proto_number(sw_proto *message, unsigned field, uint64_t value);
void sw_proto_bytes(sw_proto *message, unsigned field, const void *bytes, size_t size);
/* Moves a message or a packed field into `message`, and leaves `inner` empty. */
void sw_proto_nest(sw_proto *message, unsigned field, sw_proto *inner);
