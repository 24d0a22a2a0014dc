"""Where a finding is, in terms that outlast moved lines and another compiler."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from isotrace.binary.source_text import essence
from isotrace.host.repository import repository_path
from isotrace.model.observers import OBSERVERS
from isotrace.model.result import Finding, Frame, Result

# Intrinsics and the standard libraries' inline functions, which differ between compilers.
_SYSTEM_HEADER = re.compile(r"/usr/include/|/.*/(lib(64)?/(gcc|clang)|include/c\+\+|sysroot)/")


@dataclass(frozen=True)
class Place:
    """A statement and, if the leak is in binary code that it calls, that code."""

    target: str
    kind: str
    file: str = ""
    function: str = ""
    source: str = ""
    occurrence: int = 1
    library: str = ""
    symbol: str = ""  # for the reader only: it comes and goes with a library's debug package

    @property
    def key(self) -> "Place":
        """Equal for places that are the same."""
        return replace(self, source=essence(self.source), symbol="")

    def __str__(self) -> str:
        inside = f"{self.symbol} in {self.library}" if self.symbol else self.library
        repeat = f" (occurrence {self.occurrence})" if self.occurrence > 1 else ""
        holder = f"{self.function}, {self.file}" if self.function else self.file
        line = self.source and f"`{self.source}`{repeat} in {holder}"
        return f"{self.kind} at {', called from '.join(filter(None, (inside, line)))}"


def anchor_in(stack: Sequence[Frame]) -> Frame | None:
    """The innermost line that the user can edit."""
    lines = [frame for frame in stack if frame.file and frame.line and frame.has_lasting_source]
    return next(filter(is_editable, lines), lines[0] if lines else None)


def is_editable(frame: Frame) -> bool:
    is_system = _SYSTEM_HEADER.match(frame.file or "")
    return bool(frame.file and frame.line and frame.is_own_line and not is_system)


def target_name(result: Result) -> str:
    """A listed target's name is no path, even while a file of that name exists."""
    is_path = result.file in (None, result.target)
    name = repository_path(result.target, result.folder) if is_path else result.target
    return storable(name.removeprefix("./"))


def place_of(result: Result, finding: Finding) -> Place:
    place = Place(target_name(result), finding.kind_name)
    if anchor := anchor_in(finding.stack):
        place = replace(
            place,
            file=storable(repository_path(anchor.file or "", result.folder)),
            function=anchor.enclosing or "",
            source=anchor.statement or anchor.source or "",
            occurrence=anchor.occurrence,
        )
    innermost = finding.stack[0]
    if innermost.has_lasting_source or (anchor and innermost.is_library):
        return place
    library, symbol = library_of(innermost)
    return replace(place, library=library, symbol=symbol)


def statements_in(stack: Sequence[Frame]) -> list[tuple[str, str | None, str, int]]:
    """A file's folder is left out: a library's differs between machines."""
    return [
        (PurePath(f.file).name, f.enclosing, essence(f.statement or f.source), f.occurrence)
        for f in stack
        if f.file and f.source
    ]


def library_of(frame: Frame) -> tuple[str, str]:
    """The module and, if it has one there, the symbol."""
    library = (frame.location or frame.function).rpartition("+")[0] or "?"
    return storable(library), storable(frame.function) if frame.function != frame.location else ""


def coarsest_observer(finding: Finding) -> str:
    return next((name for name in reversed(OBSERVERS) if finding.reaches(name)), OBSERVERS[-1])


def storable(name: str) -> str:
    """A file name need not be UTF-8."""
    return name.encode(errors="backslashreplace").decode()
