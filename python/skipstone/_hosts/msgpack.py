"""A reader of MessagePack, in which Polars serializes. Its JSON loses NaN and the infinities."""

from __future__ import annotations

import io
import struct
from typing import Any

_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
# For each tag, what follows it and the format of that number or length.
_TAGS = {
    tag: (kind, struct.Struct(">" + format))
    for kind, first, formats in [
        ("bytes", 0xC4, "BHI"),
        ("number", 0xCA, "fdBHIQbhiq"),
        ("text", 0xD9, "BHI"),
        ("list", 0xDC, "HI"),
        ("map", 0xDE, "HI"),
    ]
    for tag, format in enumerate(formats, first)
}


def loads(data: bytes) -> Any:
    """The value in `data`. Raises ValueError for an extension type."""
    return _read(io.BytesIO(data))


def _read(stream: io.BytesIO) -> Any:
    tag = stream.read(1)[0]
    if tag < 0x80 or tag >= 0xE0:
        return tag if tag < 0x80 else tag - 0x100
    if tag < 0xA0:
        kind, size = "map" if tag < 0x90 else "list", tag & 0x0F
    elif tag < 0xC0:
        kind, size = "text", tag & 0x1F
    elif tag in _CONSTANTS:
        return _CONSTANTS[tag]
    elif tag in _TAGS:
        kind, format = _TAGS[tag]
        (size,) = format.unpack(stream.read(format.size))
    else:
        raise ValueError(f"MessagePack tag {tag:#x} is not supported")
    if kind == "text":
        return stream.read(size).decode()
    if kind == "map":
        return {_read(stream): _read(stream) for _ in range(size)}
    if kind == "list":
        return [_read(stream) for _ in range(size)]
    return stream.read(size) if kind == "bytes" else size
