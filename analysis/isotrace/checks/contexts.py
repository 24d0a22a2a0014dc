"""Every chain of calls by which a spot was reached, for baselines to tell callers apart."""

import hashlib
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from isotrace.arch import architecture_of
from isotrace.arch.machine_code import call_digest, is_entry_call
from isotrace.binary.modules import Location
from isotrace.checks.evidence import SpotEvidence
from isotrace.checks.native_tools import Reached
from isotrace.checks.statements import Position, Positions
from isotrace.model.observers import OBSERVERS
from isotrace.model.result import Context, Finding, Frame

_COLD_PART = re.compile(r"(.*)\.cold(\.\d+)?")


def reached_in(evidence: SpotEvidence) -> set[Reached]:
    """After two runs have parted, a helper differs between them for callers with public data too,
    so their contexts count only where taint does not explain the difference."""
    reached = set(evidence.contexts)
    if evidence.measured_observers > evidence.tainted_observers or not reached:
        for difference in evidence.differences:
            if observers := evidence.observers_of(difference):
                reached |= {Reached(c, min(n, observers)) for c, n in difference.contexts}
    return reached or {Reached(evidence.callers, len(OBSERVERS))}


class Contexts:
    def __init__(self, leaks: Positions, calls: Positions) -> None:
        self._leaks, self._calls = leaks, calls
        self._frames_of_call = cache(self._lasting_frames)
        self._is_entry_call = cache(is_entry_call)

    def added_to(self, finding: Finding, location: Location, reached: set[Reached]) -> Finding:
        reach = len(finding.visible_to) + len(finding.may_be_visible_to)
        is_explained = any(observers >= reach for _, observers in reached)
        numbers: dict[Frame, int] = {}
        widest: dict[tuple[tuple[int, ...], str], int] = {}
        for callers, observers in sorted(one for one in reached if one.callers is not None):
            calls = self.true_calls(location, callers or ())
            frames = [position.frame for position in self._leaks[location]]
            frames += [frame for call in calls for frame in self._frames_of_call(call)]
            stack = tuple(numbers.setdefault(frame, len(numbers)) for frame in frames)
            key = stack, self._operation(location, calls)
            widest[key] = max(widest.get(key, 1), min(observers, reach) if is_explained else reach)
        return replace(
            finding,
            frames=list(numbers),
            contexts=[Context(list(s), OBSERVERS[n - 1], op) for (s, op), n in widest.items()],
            has_more_contexts=any(callers is None for callers, _ in reached),
        )

    def true_calls(self, location: Location, callers: Sequence[Location]) -> list[Location]:
        """Without jumps to a function's own cold part, and without a program's way to main."""
        calls = [
            call for inner, call in pairwise((location, *callers)) if not _is_cold(inner, call)
        ]
        while calls and self._starts_up(calls[-1]):
            calls.pop()
        return calls

    def _starts_up(self, outermost: Location) -> bool:
        if not all(position.frame.is_binary_code for position in self._calls[outermost]):
            return False
        c_runtime = architecture_of(outermost.module).c_runtime
        return bool(c_runtime.match(outermost.module.name)) or self._is_entry_call(outermost)

    def _lasting_frames(self, call: Location) -> list[Frame]:
        """A tail call in binary code is seen only while the library has its symbols."""
        frames = [position.frame for position in self._calls[call]]
        if not all(frame.is_binary_code for frame in frames):
            return frames
        digest = call_digest(call)
        return [replace(frames[-1], code=digest)] if digest else []

    def _operation(self, location: Location, calls: Sequence[Location]) -> str:
        """Equal for the copies that a compiler makes of one operation, as far as that is known."""
        positions = [*self._leaks[location], *(p for call in calls for p in self._calls[call])]
        marks = sorted(set(map(ascii, _marks(positions))))
        return hashlib.sha256("".join(marks).encode()).hexdigest()[:10]


def _marks(positions: Sequence[Position]) -> Iterator[Hashable]:
    """All of a macro has one column, so there only the address tells operations apart."""
    callee: Frame | None = None
    for frame, column, name in positions:
        is_macro = name and not (callee and name in (callee.enclosing, callee.function))
        has_column = column and not is_macro and not frame.is_detached
        yield (frame.file, frame.line, column) if has_column else frame.location
        callee = frame


def _is_cold(inner: Location, call: Location) -> bool:
    part, whole = inner.function(), call.function()
    cold = _COLD_PART.fullmatch(part.name) if part else None
    return bool(cold and whole and cold[1] == whole.name)
