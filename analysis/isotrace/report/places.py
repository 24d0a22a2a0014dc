"""Each place that leaks once, however many targets and builds have it, and under its cause."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from isotrace.binary.places import anchor_in, place_of
from isotrace.host.wording import grouped, unique
from isotrace.model.explanation import Cause
from isotrace.model.result import Finding, Frame, Result
from isotrace.render.findings import Group
from isotrace.render.names import named_caller


class Sighting(NamedTuple):
    result: Result
    finding: Finding
    cause: Cause | None


@dataclass
class Place:
    excuse: str = ""  # why it fails no check
    sightings: list[Sighting] = field(default_factory=list)

    @cached_property
    def shown(self) -> Sighting:
        """A confirmed one, if there is any."""
        return min(self.sightings, key=lambda sighting: sighting.finding.status != "confirmed")

    @cached_property
    def group(self) -> Group:
        findings = (sighting.finding for sighting in self.sightings)
        return Group(sorted(findings, key=lambda finding: finding.status != "confirmed"))

    @property
    def frame(self) -> Frame:
        """The user's line rather than that of an intrinsic which it uses."""
        finding = self.shown.finding
        return (finding.frame.source and anchor_in(finding.stack)) or finding.frame

    @property
    def named_caller(self) -> Frame | None:
        return named_caller(self.shown.finding.stack)

    @property
    def results(self) -> list[Result]:
        return [sighting.result for sighting in self.sightings]

    @property
    def stacks(self) -> list[list[Frame]]:
        """One for each chain of calls that leads here."""
        chains: dict[Hashable, list[Frame]] = {}
        for finding in self.group.findings:
            chains.setdefault(tuple(map(_where, finding.stack)), finding.stack)
        return list(chains.values())

    def other_causes(self, given: Cause | None) -> dict[str, list[Result]]:
        """In words, each with the results that name it."""
        others = (s for s in self.sightings if s.cause and _value(s.cause) != _value(given))
        return grouped((s.cause.value, s.result) for s in others if s.cause)

    @property
    def cut_short(self) -> list[str]:
        return unique(filter(None, (finding.cut_short for finding in self.group.findings)))


@dataclass
class Explained:
    """A cause as the first build that has it tells it, with the places of all builds."""

    result: Result
    cause: Cause
    places: list[Place] = field(default_factory=list)

    @property
    def results(self) -> list[Result]:
        return [result for place in self.places for result in place.results]

    @property
    def is_confirmed(self) -> bool:
        return any(place.shown.finding.status == "confirmed" for place in self.places)

    @property
    def steps(self) -> list[Frame]:
        """The path without repeats, and then where the value is made if the path lacks that."""
        path, made = self.cause.path, self.cause.frame
        frames = [*path, made] if made and _where(made) not in map(_where, path) else path
        return [next(same) for _, same in groupby(frames, _where)]


class Places:
    def __init__(self, results: Sequence[Result]) -> None:
        self._causes: dict[Hashable, Explained] = {}
        self._explained: dict[Hashable, dict[Hashable, Place]] = {}  # by target and line, and cause
        self._others: dict[Hashable, Place] = {}
        # Two causes of one result may read alike, and the entry of one need not clear the other.
        alike = grouped(((id(r), _value(cause)), cause) for r in results for cause in r.causes)
        self._ranks = {id(c): rank for causes in alike.values() for rank, c in enumerate(causes)}
        sightings = [entry for result in results for entry in _sightings(result)]
        for sighting, excuse in sorted(sightings, key=lambda entry: entry[0].cause is None):
            self._place_for(sighting, excuse).sightings.append(sighting)

    @property
    def causes(self) -> list[Explained]:
        return list(self._causes.values())

    @property
    def unexplained(self) -> list[Place]:
        return [place for place in self._others.values() if not place.excuse]

    @property
    def excused(self) -> list[Place]:
        return [place for place in self._others.values() if place.excuse]

    @cached_property
    def failing(self) -> list[Place]:
        return [place for cause in self.causes for place in cause.places] + self.unexplained

    def _place_for(self, sighting: Sighting, excuse: str) -> Place:
        """Builds may explain one line differently; it then stays under the first one's cause."""
        result, finding, cause = sighting
        line, target = _line(result, finding), (result.folder, result.target)
        by_cause = {} if excuse else self._explained.setdefault((target, line), {})
        key = target, _value(cause), cause and self._ranks[id(cause)]
        of_others = (p for p in by_cause.values() if p.sightings[0].result is not result)
        if place := by_cause.get(key) or next(of_others, None):
            return place
        if excuse or cause is None:
            return self._others.setdefault((line, excuse, finding.accepted), Place(excuse))
        place = by_cause[key] = Place()
        self._causes.setdefault(key, Explained(result, cause)).places.append(place)
        return place


def _sightings(result: Result) -> Iterator[tuple[Sighting, str]]:
    """Each with why it fails no check."""
    expected = "expected" if result.leak_is_expected else ""
    for cause, findings in result.by_cause():
        for finding in findings:
            excuse = expected if finding.accepted is None else "accepted"
            yield Sighting(result, finding, cause), excuse
    for finding in result.finer_findings:
        yield Sighting(result, finding, None), f"finer than {result.observer}"
    for finding in result.refuted:
        yield Sighting(result, finding, None), "refuted"


def _line(result: Result, finding: Finding) -> Hashable:
    """The statement, since compilers disagree about its line; and in binary code the instruction.

    The first release stored no statements.
    """
    place, anchor = place_of(result, finding), anchor_in(finding.stack)
    number = anchor and not anchor.statement and anchor.line
    return replace(place.key, target="", kind=""), number, place.library and finding.source_line


def _value(cause: Cause | None) -> Hashable:
    """Equal for the same cause in two builds."""
    return cause and (cause.value, cause.frame and _where(cause.frame))


def _where(frame: Frame) -> Hashable:
    return (frame.file, frame.line) if frame.line else frame.location
