"""Findings grouped by source line, so that an unrolled loop is one entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from isotrace.host.wording import unique
from isotrace.model.explanation import Dependence, together
from isotrace.model.observers import OBSERVERS
from isotrace.model.result import Finding, Frame


@dataclass(frozen=True)
class Group:
    findings: list[Finding]  # a confirmed one first, if there is any

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def frame(self) -> Frame:
        return self.first.frame

    @property
    def accepted(self) -> str | None:
        """The baseline's reason, which all of the group share."""
        return self.first.accepted

    @property
    def kinds(self) -> str:
        return " and ".join(unique(f.kind_name for f in self.findings))

    @property
    def tests(self) -> list[str]:
        return unique(test for finding in self.findings for test in finding.tests)

    @property
    def instructions(self) -> list[str]:
        return unique(f.instruction for f in self.findings if f.instruction)

    @property
    def depends_on(self) -> list[Dependence]:
        return together(one for finding in self.findings for one in finding.depends_on)

    @property
    def found_by(self) -> list[str]:
        return unique(method for f in self.findings for method in f.found_by)

    @property
    def visible_to(self) -> list[str]:
        return [o for o in OBSERVERS if any(o in f.visible_to for f in self.findings)]

    @property
    def may_be_visible_to(self) -> list[str]:
        reached = [o for o in OBSERVERS if any(f.reaches(o) for f in self.findings)]
        return [observer for observer in reached if observer not in self.visible_to]


def place_of(frame: Frame) -> str:
    return f"{frame.file}:{frame.line}" if frame.file and frame.line else frame.location or ""


def runs_in(places: Sequence[int]) -> list[list[int]]:
    """Of consecutive numbers."""
    return [[at for _, at in run] for _, run in groupby(enumerate(places), lambda p: p[1] - p[0])]


def byte_ranges(places: Sequence[int]) -> str:
    """'byte 3' or 'bytes 0-7, 12'."""
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs_in(places)]
    listed = ", ".join(spans) if len(spans) <= 6 else f"{places[0]}-{places[-1]}"
    return f"{'byte' if len(places) == 1 else 'bytes'} {listed}"
