#include "analyzers/formats/export/protobuf.h"

#include <stdlib.h>

#include "agent/abi/recording.h"

enum { WIRE_VARINT = 0, WIRE_SIZED = 2, WIRE_BITS = 3 };

static void append(sw_proto *message, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *SW_PUSH(message) = bytes[i];
}

void sw_proto_element(sw_proto *packed, uint64_t value)
{
    uint8_t bytes[SW_VARINT_MAX];
    append(packed, bytes, sw_varint_put(bytes, value));
}

void sw_proto_number(sw_proto *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    sw_proto_element(message, field << WIRE_BITS | WIRE_VARINT);
    sw_proto_element(message, value);
}

void sw_proto_bytes(sw_proto *message, unsigned field, const void *bytes, size_t size)
{
    sw_proto_element(message, field << WIRE_BITS | WIRE_SIZED);
    sw_proto_element(message, size);
    append(message, bytes, size);
}

void sw_proto_nest(sw_proto *message, unsigned field, sw_proto *inner)
{
    sw_proto_bytes(message, field, inner->items, inner->count);
    free(inner->items);
    *inner = (sw_proto){0};
}
