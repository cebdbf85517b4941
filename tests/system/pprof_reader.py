"""Reads the stacks of a pprof file, so that the quick tests need no Go. Field numbers are those of profile.proto."""
import collections
import gzip
import io


def varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value, shift = value | (byte & 0x7f) << shift, shift + 7
    return value | byte << shift


def message(data):
    """The values of each field, by its number: integers, or bytes for what has a length."""
    stream, fields = io.BytesIO(data), collections.defaultdict(list)
    while stream.tell() < len(data):
        number, wire_type = divmod(varint(stream), 8)
        assert wire_type in (0, 2), f"field {number} has wire type {wire_type}"
        fields[number].append(stream.read(varint(stream)) if wire_type else varint(stream))
    return fields


def integers(values):
    """A repeated field, packed or not."""
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        stream = io.BytesIO(value)
        while stream.tell() < len(value):
            yield varint(stream)


def stacks(path, sample_type):
    """The weights of a type such as "cpu/nanoseconds", by stack, with the outermost frame first."""
    profile = message(gzip.decompress(path.read_bytes()))
    types, samples, locations, functions = (map(message, profile[number]) for number in (1, 2, 4, 5))
    strings = [text.decode() for text in profile[6]]
    column = [f"{strings[each[1][0]]}/{strings[each[2][0]]}" for each in types].index(sample_type)
    names = {function[1][0]: strings[function[2][0]] for function in functions}
    frames = {location[1][0]: [names[message(line)[1][0]] for line in location[4]] for location in locations}
    weights = collections.Counter()
    for sample in samples:
        stack = [name for location in integers(sample[1]) for name in frames[location]]
        weights[tuple(reversed(stack))] += list(integers(sample[2]))[column]
    return +weights
