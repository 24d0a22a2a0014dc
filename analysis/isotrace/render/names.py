"""Functions and their callers in few words, the same in every output."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePath

from isotrace.host.wording import shortened
from isotrace.model.frame import Frame, shown_depth
from isotrace.render.findings import place_of

_MOST_CALLERS = 6
_LONGEST_NAME = 80
_BRACKETS = (
    (re.compile(r"(?<=[\w\]])(?<!operator)<(?:[^<>]|<\.\.\.>)+>"), "<...>"),
    (re.compile(r"(?<=[\w\]>)])\((?:[^()]|\(\.\.\.\))+\)"), "(...)"),
)


def abridged(text: str, most: int = _LONGEST_NAME) -> str:
    """A C++ name can fill a screen. It loses template arguments, then parameters, innermost first,
    and only then its middle, where the function's own name is."""
    for pattern, ellipsis in _BRACKETS:
        while len(text) > most and (shorter := pattern.sub(ellipsis, text)) != text:
            text = shorter
    return shortened(text, most)


def function_of(frame: Frame) -> str:
    return abridged(frame.function)


def named_caller(stack: Sequence[Frame]) -> Frame | None:
    """For code that has no name itself."""
    return None if _is_named(stack[0]) else next(filter(_is_named, stack), None)


def innermost_text(stack: Sequence[Frame]) -> str:
    """Such as 'bn_add', or 'libx.so+0x10 under x_sign'."""
    stack = stack[shown_depth(stack) :]
    caller = named_caller(stack)
    return function_of(stack[0]) + (f" under {function_of(caller)}" if caller else "")


def library_text(stack: Sequence[Frame]) -> str:
    """Where the instruction is, unless that is the shown frame."""
    if not shown_depth(stack):
        return ""
    frame = stack[0]
    line = f" ({PurePath(frame.file).name}:{frame.line})" if frame.file and frame.line else ""
    return function_of(frame) + line


def own_callers(stack: Sequence[Frame]) -> list[Frame]:
    """Of the shown frame, without a library's and without the way to a test."""
    callers = stack[shown_depth(stack) + 1 :]
    own = [frame for frame in stack[shown_depth(stack) :] if frame.is_own_line]
    if not (own and any(frame.is_library for frame in callers)):
        return list(callers)
    is_wrapped = len(own) > 1 and own[-1].function.startswith(f"{own[-2].function}::")
    wrapper = own[-1] if is_wrapped else None  # the closure that a test is started through
    return [frame for frame in callers if frame.is_own_line and frame is not wrapper]


def callers_text(frames: Sequence[Frame]) -> Iterator[str]:
    """Of a deep stack, the frames at both ends that have names."""
    kept: Sequence[int] = range(len(frames))
    if len(frames) > _MOST_CALLERS + 1:
        kept = [at for at in kept if _is_named(frames[at])] or kept
        kept = [*kept[: _MOST_CALLERS // 2], *kept[-_MOST_CALLERS // 2 :]]
    for is_kept, run in groupby(range(len(frames)), lambda at: at in kept):
        lines = [_caller(frames[at]) for at in run]
        yield from lines if is_kept or len(lines) == 1 else [f"({len(lines)} more frames)"]


def _caller(frame: Frame) -> str:
    name = function_of(frame)
    return f"{place_of(frame)}  {frame.source or name}" if frame.line else name


def _is_named(frame: Frame) -> bool:
    return frame.function != frame.location
