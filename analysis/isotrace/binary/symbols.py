"""From addresses to call stacks with function names, inlined frames and source lines."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

from isotrace import languages
from isotrace.binary.generated import is_generated
from isotrace.binary.go import go_frames
from isotrace.binary.modules import Location, elf_file
from isotrace.binary.source_text import SourceFile
from isotrace.host import process
from isotrace.host.paths import native_root
from isotrace.model.result import Frame

_PLACE = re.compile(r"(.*):(\d+|\?)(?: \(discriminator \d+\))?")
_LOOK_BACK = 64  # bytes

_Inlined = list[tuple[str, str | None, int | None]]  # function, file and line, innermost first
_File = tuple[str | None, SourceFile]  # with its name as it is shown


def resolve_frames(locations: Iterable[Location]) -> dict[Location, list[Frame]]:
    found = source_frames(locations, cache(read_source))  # thousands of them share a few files
    return {location: [frame for frame, _ in frames] for location, frames in found.items()}


def source_frames(
    locations: Iterable[Location], files: Callable[[str | None], _File]
) -> dict[Location, list[tuple[Frame, SourceFile]]]:
    """Each frame with its file, which `files` reads as `read_source` does."""
    frames = {}
    for module, group in groupby(sorted(set(locations)), key=lambda location: location.module):
        offsets = []
        for location in group:
            if in_go := go_frames(location):
                frames[location] = _frames(location, [*in_go], files, is_detached=False)
            else:
                offsets.append(location.offset)
        is_detached = not elf_file(module).has_dwarf
        for offset, inlined in zip(offsets, _addr2line(module, offsets), strict=True):
            location = Location(module, offset)
            inlined = _with_a_line(location, inlined)
            frames[location] = _frames(location, inlined, files, is_detached)
    return frames


def describe_place(location: Location, callers: Sequence[Location]) -> str:
    """The instruction's frame and, if that is another, the outermost one."""
    resolved = resolve_frames([location, *callers[-1:]])
    frames = [resolved[location][0], resolved[callers[-1] if callers else location][-1]]
    places = (f"{f.function} ({f.file}:{f.line})" if f.line else f.function for f in frames)
    return ", called from ".join(dict.fromkeys(places))


def _addr2line(module: Path, offsets: Sequence[int]) -> list[_Inlined]:
    if is_generated(module) or not offsets:
        return [[] for _ in offsets]
    request = "".join(f"{offset:#x}\n" for offset in offsets).encode()
    options = ("--addresses", "--inlines", "--functions", "--demangle")
    file = elf_file(module).debug_path
    answer = process.run(["addr2line", *options, "-e", file], feed=request).stdout
    records = re.split(r"(?m)^0x[0-9a-f]+\n", answer)[1:]
    if len(records) != len(offsets):
        return [[] for _ in offsets]
    return [_inlined(record.splitlines()) for record in records]


def _inlined(lines: list[str]) -> _Inlined:
    found: _Inlined = []
    for function, place in zip(lines[::2], lines[1::2], strict=False):
        match = _PLACE.fullmatch(place)
        file = match[1] if match and match[1] not in ("", "??") else None
        line = int(match[2]) if match and match[2] != "?" else 0
        found.append((function, file, line or None))
    return found


def _with_a_line(location: Location, inlined: _Inlined) -> _Inlined:
    """Compilers give line 0 to code that they merged; the line before it is the nearest."""
    symbol = location.named_function()
    if not (symbol and inlined and inlined[0][1] and "/" in inlined[0][1]) or inlined[0][2]:
        return inlined
    earlier = range(location.offset - 1, max(symbol.start, location.offset - _LOOK_BACK) - 1, -1)
    return next((f for f in _addr2line(location.module, earlier) if f and f[0][2]), inlined)


def _frames(
    location: Location, inlined: _Inlined, files: Callable[[str | None], _File], is_detached: bool
) -> list[tuple[Frame, SourceFile]]:
    if not any(line for _, _, line in inlined):
        # Without line information addr2line names the nearest symbol, however far that is.
        symbol = location.named_function()
        name = (inlined[0][0] if inlined else symbol.name) if symbol else str(location)
        return [(Frame(name, location=str(location)), files(None)[1])]
    frames = []
    for function, file, line in inlined:
        shown, source = files(file)
        text = source.text(line or 0)
        frame = Frame(function, shown, line, str(location), text, is_detached=is_detached)
        frames.append((replace(frame, is_library=languages.is_library(file or "")), source))
    return frames


def _shown(file: str | None) -> str | None:
    if file is None or not Path(file).is_absolute():
        return file and str(Path(file))
    path = Path(file).resolve()
    is_ours = any(path.is_relative_to(native_root() / folder) for folder in ("impl", "harness"))
    for root in (Path.cwd(), native_root()) if is_ours else (Path.cwd(),):
        if path.is_relative_to(root) and root != root.parent:
            return str(path.relative_to(root))
    return str(path)


def read_source(file: str | None) -> _File:
    try:
        lines = Path(file).read_bytes().splitlines() if file and Path(file).is_absolute() else []
    except OSError:
        lines = []
    texts = [line.decode("utf-8-sig", errors="replace") for line in lines]
    return _shown(file), SourceFile(file or "", texts)
