"""The table of functions and lines that Go's runtime needs, and that stripping therefore leaves.

This is its format since Go 1.20, on x86-64. `go tool addr2line` needs Go installed, and leaves out
inlined calls.
"""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

_MAGIC = re.compile(rb"\xf1\xff\xff\xff\0\0\x01\x08")
_HEADER = struct.Struct("<8xQ16x5Q")  # the number of functions, then where each part begins
_FUNCTION = struct.Struct("<2I12x4I7xB")
_INLINED_CALL = struct.Struct("<4x2I4x")  # the callee's name, and an offset on the call's line
_RELOCATION, _RELATIVE = struct.Struct("<3Q"), 8
# Among the words of the runtime's `moduledata`: the start of the code, and those of which one,
# depending on the release, is the start of the functions' data.
_TEXT_WORD, _DATA_WORDS = 22, range(38, 48)
_INLINING_INDEX, _INLINING_TREE = 2, 3  # among a function's tables, and among its data
_ABSENT = 0xFFFFFFFF
_SAMPLE = 200  # functions


class GoFunction(NamedTuple):
    name: str
    start: int
    size: int


class GoFrame(NamedTuple):
    function: str
    file: str | None
    line: int | None


class _Record(NamedTuple):
    """The tables are offsets, and 0 if absent."""

    start: int
    name: int
    file_table: int
    line_table: int
    table_count: int
    unit: int
    data_count: int
    end: int  # where its further tables and its data are listed


class GoTable:
    """Addresses are the file's own."""

    def __init__(self, image: bytes, segments: Sequence[Any], header: int, module: int) -> None:
        """`header` and `module` are offsets in the file's `image`."""
        self._image, self._segments = image, segments
        count, *parts = _HEADER.unpack_from(image, header)
        self._names, self._units, self._files, self._tables, records = (header + p for p in parts)
        self._module = struct.unpack_from(f"<{_DATA_WORDS.stop}Q", image, module)
        index = struct.unpack_from(f"<{2 * count + 1}I", image, records)
        self._starts = [self._module[_TEXT_WORD] + start for start in index[::2]]  # and the end
        self._records = [records + offset for offset in index[1::2]]
        self.functions = [
            GoFunction(self._text(self._names + self._word(record + 4)), start, end - start)
            for record, start, end in zip(
                self._records, self._starts, self._starts[1:], strict=False
            )
        ]

    def frames(self, address: int) -> list[GoFrame]:
        """Innermost first. Empty outside Go's code."""
        number = bisect_right(self._starts, address) - 1
        if not 0 <= number < len(self.functions):
            return []
        with suppress(IndexError, ValueError, struct.error):
            return list(self._frames(number, address - self._starts[number]))
        return []

    def _frames(self, number: int, offset: int) -> Iterator[GoFrame]:
        record, own_name, seen = self._record(number), self.functions[number].name, set()
        if self._value(record.line_table, offset) < 0:  # padding, or C that Go's linker took in
            return
        while (call := self._value(self._inlining_table(record), offset)) >= 0:
            if self._data is None or call in seen:  # the line is of a function that has no name
                yield GoFrame(own_name, None, None)
                return
            seen.add(call)
            name, caller = self._inlined_call(record, self._data, call)
            yield self._frame(self._text(self._names + name), record, offset)
            offset = caller
        yield self._frame(own_name, record, offset)

    def _frame(self, function: str, record: _Record, offset: int) -> GoFrame:
        number, line = (self._value(t, offset) for t in (record.file_table, record.line_table))
        file = _ABSENT if number < 0 else self._word(self._units + 4 * (record.unit + number))
        if file == _ABSENT or line <= 0:
            return GoFrame(function, None, None)
        return GoFrame(function, self._text(self._files + file), line)

    def _record(self, number: int) -> _Record:
        at = self._records[number]
        return _Record._make((*_FUNCTION.unpack_from(self._image, at), at + _FUNCTION.size))

    def _inlining_table(self, record: _Record) -> int:
        is_listed = record.table_count > _INLINING_INDEX and record.data_count > _INLINING_TREE
        return self._word(record.end + 4 * _INLINING_INDEX) if is_listed else 0

    def _inlined_call(self, record: _Record, data: int, call: int) -> tuple[int, ...]:
        tree = data + self._word(record.end + 4 * (record.table_count + _INLINING_TREE))
        return _INLINED_CALL.unpack_from(self._image, tree + call * _INLINED_CALL.size)

    @cached_property
    def _data(self) -> int | None:
        """The offset of the functions' data: that under which their inlined calls make sense."""
        inlining = (n for n in range(len(self.functions)) if self._inlining_table(self._record(n)))
        sample = list(islice(inlining, _SAMPLE))
        for address in self._module[_DATA_WORDS.start :]:
            with suppress(IndexError, StopIteration, struct.error):
                data = _offset_of(self._segments, address)
                if all(self._has_sound_call(number, data) for number in sample):
                    return data
        return None

    def _has_sound_call(self, number: int, data: int) -> bool:
        name, caller = self._inlined_call(self._record(number), data, 0)
        at = self._names + name
        is_name = at < self._units and not (name and self._image[at - 1])
        return is_name and caller < self.functions[number].size

    def _value(self, table: int, offset: int) -> int:
        """What a table gives for this offset in its function, or -1. It is a list of steps, each
        a signed change of the value and a length of code."""
        numbers, value, end = self._varints(self._tables + table), -1, 0
        while table and ((change := next(numbers)) or not end):
            value += ~(change >> 1) if change & 1 else change >> 1
            end += next(numbers)
            if offset < end:
                return value
        return -1

    def _varints(self, at: int) -> Iterator[int]:
        number = shift = 0
        while True:
            byte, at = self._image[at], at + 1
            number, shift = number | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                yield number
                number = shift = 0

    def _word(self, at: int) -> int:
        return int.from_bytes(self._image[at : at + 4], "little")

    def _text(self, at: int) -> str:
        return self._image[at : self._image.index(0, at)].decode(errors="surrogateescape")


def find_go_table(image: bytes, segments: Sequence[Any], relocations: bytes) -> GoTable | None:
    """Its section depends on the release and the linker. So it is known by its header, and by the
    runtime's `moduledata`, which begins with the addresses of that header and of the names."""
    with suppress(IndexError, StopIteration, ValueError, struct.error):
        image = _relocated(image, segments, relocations)
        for header in (match.start() for match in _MAGIC.finditer(image)):
            with suppress(StopIteration, struct.error):
                address = _address_of(segments, header)
                names = address + _HEADER.unpack_from(image, header)[1]
                if (module := image.find(struct.pack("<2Q", address, names))) >= 0:
                    return GoTable(image, segments, header, module)
    return None


def _relocated(image: bytes, segments: Sequence[Any], relocations: bytes) -> bytes:
    """Some linkers leave the pointers of a position-independent file at 0."""
    patched = bytearray(image)
    for address, kind, target in _RELOCATION.iter_unpack(relocations):
        if kind == _RELATIVE:
            struct.pack_into("<Q", patched, _offset_of(segments, address), target)
    return bytes(patched)


def _offset_of(segments: Sequence[Any], address: int) -> int:
    holder = next(s for s in segments if 0 <= address - s.p_vaddr < s.p_filesz)
    return int(address - holder.p_vaddr + holder.p_offset)


def _address_of(segments: Sequence[Any], offset: int) -> int:
    holder = next(s for s in segments if 0 <= offset - s.p_offset < s.p_filesz)
    return int(offset - holder.p_offset + holder.p_vaddr)
