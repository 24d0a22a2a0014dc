"""From addresses to frames that say which statement, and which part of it, they stand for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from isotrace.arch.machine_code import lead_up
from isotrace.binary.columns import Columns, Point
from isotrace.binary.go import is_go_code
from isotrace.binary.modules import Location
from isotrace.binary.source_text import SourceFile
from isotrace.binary.symbols import read_source, source_frames
from isotrace.model.result import Frame


class Position(NamedTuple):
    frame: Frame
    column: int = 0  # 0 if unknown
    name: str | None = None  # of the function or macro that is written there


Positions = dict[Location, list[Position]]  # innermost first


class Statements:
    """Takes a pass over each source file and its debug information, so it is for findings only."""

    def __init__(self) -> None:
        self._files, self._columns = cache(read_source), cache(Columns)

    def positions(self, locations: Iterable[Location], are_calls: bool) -> Positions:
        return {
            location: list(self._of_location(location, frames, are_calls))
            for location, frames in source_frames(locations, self._files).items()
        }

    def _of_location(
        self, location: Location, frames: list[tuple[Frame, SourceFile]], is_call: bool
    ) -> Iterator[Position]:
        has_source = any(frame.source for frame, _ in frames)
        points = self._points(location, with_calls=len(frames) > 1) if has_source else []
        for depth, (frame, source) in enumerate(frames):
            if not (frame.line and frame.source):
                yield Position(frame)
                continue
            agrees = depth < len(points) and points[depth].line == frame.line
            point = points[depth] if agrees else Point(frame.line, 0)
            if is_call or depth:
                part, is_merged = source.part(*point, is_call=True), False
            else:
                part, is_merged = self._leaking_part(location, point, source)
            enclosing, text, occurrence = source.statement(frame.line)
            name = source.name_at(*point)
            if name and name == enclosing:  # gcc puts all of a function that has a twin there
                part = 0
            named = replace(frame, enclosing=enclosing, statement=text, occurrence=occurrence)
            named = replace(named, part=part, is_merged=is_merged)
            yield Position(named, point.column, name)

    def _points(self, location: Location, with_calls: bool = False) -> list[Point]:
        if is_go_code(location):  # which has no columns
            return []
        return self._columns(location.module).points(location.offset, with_calls)

    def _leaking_part(self, location: Location, point: Point, file: SourceFile) -> tuple[int, bool]:
        """With whether the compiler made one test of several parts.

        In `a || b`, gcc puts the jump for `b` at the operator, and clang the jump for `a`. They
        agree about the comparison before the jump.
        """
        if file.part(point.line, 0) == 1:
            return 1, False
        statement = file.statement(point.line)

        def points(locations: Iterable[Location]) -> list[Point]:
            found = (p for at in locations for p in self._points(at) if p.column)
            return [p for p in found if file.text(p.line) and file.statement(p.line) == statement]

        setter, run = lead_up(location)
        comparison = points([setter] if setter else [])
        part, tested = file.part(*(comparison or [point])[0]), points(run)
        if self._columns(location.module).is_from_clang(location.offset):
            # What it has once merged stays at the operator, even if it is taken apart again.
            tested += [Point(line, column - 1) for line, column in comparison if column > 1]
        has_operands = "||" in statement.text or "&&" in statement.text
        return part, has_operands and any(file.part(*one) != part for one in tested)
