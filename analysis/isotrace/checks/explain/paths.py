"""From the instructions that the secret passed to the few lines that a reader needs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from isotrace.arch import architecture_of
from isotrace.binary.modules import Location
from isotrace.binary.places import is_editable
from isotrace.binary.symbols import resolve_frames
from isotrace.checks.explain.origins import Step
from isotrace.model.frame import Frame

MOST_FRAMES = 8
_KEPT_AT_START = 3


class Paths:
    def __init__(self, steps: Iterable[Step]) -> None:
        """`steps` are all that will be asked about."""
        locations = {location for step in steps for location in (step.location, *step.callers)}
        self._frames = resolve_frames(locations)

    def function_at(self, location: Location) -> str | None:
        """Its name, whatever is inlined there."""
        return self._frames[location][-1].function if location.named_function() else None

    def _frame_of(self, step: Step) -> Frame | None:
        """The innermost that means something to the reader: not memcpy's, nor an intrinsic's."""
        stack = [(at, f) for at in (step.location, *step.callers) for f in self._frames[at]]
        return next((frame for at, frame in stack if _is_telling(at, frame)), None)

    def frames(self, steps: Sequence[Step], last: Frame | None = None) -> list[Frame]:
        lines = _each_once([*filter(None, (*map(self._frame_of, steps), last))])
        if len(lines) > MOST_FRAMES:
            lines = _one_for_each_function(lines)
        if len(lines) > MOST_FRAMES:
            lines = [*lines[:_KEPT_AT_START], *lines[_KEPT_AT_START - MOST_FRAMES :]]
        return lines


def _is_telling(location: Location, frame: Frame) -> bool:
    if architecture_of(location.module).c_runtime.match(location.module.name):
        return False
    is_named = frame.function != frame.location
    return is_editable(replace(frame, is_detached=False)) or (
        is_named and not (frame.source or frame.is_library)
    )


def _each_once(frames: list[Frame]) -> list[Frame]:
    """A line stands where it was first passed, and the last one at the end too."""
    keys = [(frame.function, frame.file, frame.line) for frame in frames]
    firsts = [frames[keys.index(key)] for key in dict.fromkeys(keys)]
    is_last_new = bool(keys) and keys[-1] == list(dict.fromkeys(keys))[-1]
    return [*firsts[: len(firsts) - is_last_new], *frames[-1:]]


def _one_for_each_function(lines: list[Frame]) -> list[Frame]:
    """Between the two ends: the line at which the secret left it."""
    visits = groupby(lines[1:-1], lambda frame: frame.function)
    return [lines[0], *(list(visit)[-1] for _, visit in visits), lines[-1]]
