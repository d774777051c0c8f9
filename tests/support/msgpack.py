"""Decodes the part of MessagePack that AMD's metadata uses."""

import io
import struct

CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
INTEGERS = dict(zip(range(0xCC, 0xD4), "BHIQbhiq", strict=True))
LENGTHS = {0xD9: "B", 0xDA: "H", 0xDB: "I", 0xDC: "H", 0xDD: "I", 0xDE: "H", 0xDF: "I"}


def decode(data):
    return read_value(io.BytesIO(data))


def read_number(stream, code):
    return struct.unpack(">" + code, stream.read(struct.calcsize(code)))[0]


def read_value(stream):
    tag = read_number(stream, "B")
    if tag < 0x80 or tag >= 0xE0:
        return tag if tag < 0x80 else tag - 0x100
    if tag in CONSTANTS:
        return CONSTANTS[tag]
    if tag in INTEGERS:
        return read_number(stream, INTEGERS[tag])
    count = read_number(stream, LENGTHS[tag]) if tag >= 0xC0 else tag & (31 if tag >= 0xA0 else 15)
    if tag < 0x90 or tag >= 0xDE:
        return {read_value(stream): read_value(stream) for _ in range(count)}
    if tag < 0xA0 or tag >= 0xDC:
        return [read_value(stream) for _ in range(count)]
    return stream.read(count).decode()
