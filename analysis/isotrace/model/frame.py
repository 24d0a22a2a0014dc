"""A place in the code, as results store it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from isotrace.model.stored import Count, about

_LINES_AROUND = 2


@dataclass(frozen=True)
class Frame:
    """One function in a stack."""

    function: Annotated[str, about("Its name, or the location where no symbol covers the address.")]
    file: Annotated[
        str | None, about("Relative to the folder that the check ran in, if it is inside.")
    ] = None
    line: Annotated[int | None, about("From 1.", minimum=1)] = None
    location: Annotated[str | None, about("module+offset.")] = None
    source: Annotated[str | None, about("The text of the line, up to 200 characters.")] = None
    enclosing: Annotated[
        str | None, about("The function whose text holds the line, whatever the compiler inlined.")
    ] = None
    statement: Annotated[
        str | None,
        about(
            "The whole statement that the line is part of, without comments, up to 1000 characters."
        ),
    ] = None
    occurrence: Annotated[
        int, about("Which of that function's statements with this text it is.", minimum=1)
    ] = 1
    part: Annotated[
        Count,
        about(
            "Which of several statements on the line, operands of || and &&, or calls of one name "
            "it is; 0 if that is not known."
        ),
    ] = 1
    is_merged: Annotated[
        bool, about("Whether the compiler made one test of this part and others.")
    ] = False
    code: Annotated[
        str | None,
        about("In a context, for a call in binary code: a digest of the code that it returns to."),
    ] = None
    is_detached: Annotated[bool, about("Whether the line comes from a separate debug file.")] = (
        False
    )
    is_library: Annotated[
        bool, about("Whether the line is of a language's standard library, or of a dependency.")
    ] = False

    @property
    def has_lasting_source(self) -> bool:
        """What a debug file adds comes and goes with it, so baselines see binary code there."""
        return bool(self.source) and not self.is_detached

    @property
    def is_own_line(self) -> bool:
        return self.has_lasting_source and not self.is_library

    @property
    def is_binary_code(self) -> bool:
        """To a baseline. A library's line counts as part of the user's that leads to it."""
        return not (self.has_lasting_source or self.is_library)

    @property
    def lines_around(self) -> range:
        """Its line and the neighbours, which a result's `source_lines` may hold."""
        return (
            range(self.line - _LINES_AROUND, self.line + _LINES_AROUND + 1)
            if self.line
            else range(0)
        )


def shown_depth(stack: Sequence[Frame]) -> int:
    """Of the frame that a finding is named by: the user's own if it calls a library's lines, and
    otherwise the innermost."""
    own = next((at for at, frame in enumerate(stack) if frame.is_own_line), 0)
    return own if any(frame.is_library for frame in stack[:own]) else 0
