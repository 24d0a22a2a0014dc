"""From the evidence of all variants and scenarios to one finding for each spot."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from isotrace import languages
from isotrace.arch.machine_code import code_digest, disassemble
from isotrace.binary.modules import Location
from isotrace.build.target import Target
from isotrace.checks.behind import never_ran
from isotrace.checks.contexts import Contexts, reached_in
from isotrace.checks.evidence import SpotEvidence
from isotrace.checks.hints import naming_hints
from isotrace.checks.native_tools import Spot
from isotrace.checks.reproduce import reproduce_command
from isotrace.checks.statements import Statements
from isotrace.checks.variant import VariantOutcome
from isotrace.host.wording import grouped
from isotrace.model.explanation import Cause
from isotrace.model.observers import OBSERVERS
from isotrace.model.options import CheckOptions
from isotrace.model.result import Finding, Frame, Kind

_KIND_ORDER = ("branch", "address", "operand")


@dataclass(frozen=True)
class _Sighting:
    cpu: str
    evidence: SpotEvidence


@dataclass(frozen=True)
class Judged:
    """The findings, and how many observers each method's evidence reaches."""

    findings: list[Finding]
    reach: dict[str, int]
    hints: list[str]
    causes: list[Cause]
    refuted: list[Finding]


def judge(target: Target, outcomes: Sequence[VariantOutcome], options: CheckOptions) -> Judged:
    by_spot: dict[Spot, list[_Sighting]] = defaultdict(list)
    reach = {"trace": 0, "replay": 0, "memcheck": 0}
    for outcome in outcomes:
        for evidence in outcome.spots:
            seen = evidence.observers_by_method(options.methods)
            if any(seen.values()):
                by_spot[evidence.spot].append(_Sighting(outcome.variant.cpu, evidence))
                reach = {method: max(reach[method], seen[method]) for method in reach}
    ran = set().union(*(outcome.ran for outcome in outcomes))
    findings = _ranked(dict(zip(by_spot, _findings(target, by_spot, ran, options), strict=True)))
    shown = {spot: f for spot, f in findings.items() if f.reaches(options.observer)}
    hints = naming_hints([*shown.values()], (spot.location for spot in by_spot))
    refuted = _findings(target, _refuted(outcomes, shown), ran, options)
    return Judged([*findings.values()], reach, hints, _explained(shown, outcomes), [*refuted])


def _refuted(
    outcomes: Sequence[VariantOutcome], shown: Container[Spot]
) -> dict[Spot, list[_Sighting]]:
    """As taint saw them."""
    return grouped(
        (evidence.spot, _Sighting(outcome.variant.cpu, replace(evidence, hidden_from=None)))
        for outcome in outcomes
        for evidence in outcome.spots
        if evidence.hidden_from is not None and evidence.spot not in shown
    )


def _explained(findings: dict[Spot, Finding], outcomes: Sequence[VariantOutcome]) -> list[Cause]:
    explanations = [one for outcome in outcomes for one in outcome.explanations]
    if not (findings and explanations):
        return []
    from isotrace.checks.explain.causes import add_explanations

    return add_explanations(findings, explanations)


def _findings(
    target: Target, by_spot: dict[Spot, list[_Sighting]], ran: set[Location], options: CheckOptions
) -> Iterator[Finding]:
    reached = {
        spot: set().union(*(reached_in(sighting.evidence) for sighting in sightings))
        for spot, sightings in by_spot.items()
    }
    shown = {spot: _best(sightings).evidence.telling_callers for spot, sightings in by_spot.items()}
    chains = [*shown.values(), *(one.callers or () for many in reached.values() for one in many)]
    whole = {spot: _whole_stacks(target, spot, sightings) for spot, sightings in by_spot.items()}
    chains += (chain for many in whole.values() for chain in many)
    statements = Statements()
    leaks = statements.positions((spot.location for spot in by_spot), are_calls=False)
    calls = statements.positions((call for chain in chains for call in chain), are_calls=True)
    contexts = Contexts(leaks, calls)
    branches = {
        spot: [
            None if callers is None else contexts.true_calls(spot.location, callers)
            for callers in sorted({one.callers for one in many}, key=lambda calls: calls or ())
        ]
        for spot, many in reached.items()
        if spot.kind == "branch"
    }
    unrun = never_ran(branches, ran)
    for spot, sightings in by_spot.items():
        positions = [*leaks[spot.location], *(p for call in shown[spot] for p in calls[call])]
        finding = _finding(target, sightings, [position.frame for position in positions], options)
        finding.never_ran = unrun.get(spot, [])
        finding = contexts.added_to(finding, spot.location, reached[spot])
        stacks = [[finding.frames[at] for at in context.stack] for context in finding.contexts]
        stacks += ([p.frame for call in chain for p in calls[call]] for chain in whole[spot])
        yield replace(finding, tests=languages.tests_in([finding.stack, *stacks]))


def _whole_stacks(
    target: Target, spot: Spot, sightings: list[_Sighting]
) -> list[tuple[Location, ...]]:
    """Memcheck's. In a program, ours may end where the first secret was marked, short of a test."""
    return [
        callers
        for sighting in sightings
        for callers in sighting.evidence.memcheck_stacks
        if target.arguments is not None and spot.own_caller in (None, *callers)
    ]


def _best(sightings: list[_Sighting]) -> _Sighting:
    return max(
        sightings, key=lambda s: (s.evidence.measured_observers, s.evidence.compared_observers)
    )


def _finding(
    target: Target, sightings: list[_Sighting], stack: list[Frame], options: CheckOptions
) -> Finding:
    best = _best(sightings)
    spot = best.evidence.spot
    seen = [sighting.evidence.observers_by_method(options.methods) for sighting in sightings]
    reach = {method: max(one[method] for one in seen) for method in seen[0]}
    measured, reached = reach["trace"], max(reach.values())
    is_cmov = spot.kind == "cmov"
    finding = Finding(
        kind="branch" if is_cmov else cast(Kind, spot.kind),
        status="suspected",
        stack=stack,
        visible_to=list(OBSERVERS[:measured]),
        may_be_visible_to=list(OBSERVERS[measured:reached]),
        instruction=disassemble(best.evidence.code, spot.location),
        strict=is_cmov,
        executions=max(sighting.evidence.executions for sighting in sightings),
        found_by=[method for method, observers in reach.items() if observers],
        cpus=list(dict.fromkeys(sighting.cpu for sighting in sightings)),
        code=code_digest(spot.location),
    )
    # A witness that only a finer observer sees confirms nothing for the chosen one.
    if measured and options.observer not in finding.may_be_visible_to:
        witness = best.evidence.witness()
        assert witness
        finding.status = "confirmed"
        finding.witness = [witness.reference.hex(), witness.other.hex()]
        finding.secret_bytes = witness.differing_bytes
        finding.change = witness.change.hex() or None
        finding.secret = witness.secret.hex() or None
        finding.public = best.evidence.public.hex() or None
        finding.replay = reproduce_command(target, best.cpu, best.evidence, witness, options)
    else:
        undecided = (one.evidence for one in sightings if one.evidence.hidden_from is None)
        finding.reason = next((evidence.reason for evidence in undecided if evidence.reason), None)
    return finding


def _ranked(findings: dict[Spot, Finding]) -> dict[Spot, Finding]:
    """Confirmed before suspected, the widely visible first; those of one line stay together."""

    def rank(spot: Spot) -> tuple[bool, int, int, int]:
        finding = findings[spot]
        observers = len(finding.visible_to or finding.may_be_visible_to)
        kind = _KIND_ORDER.index(finding.kind)
        return finding.status != "confirmed", -observers, kind, -finding.executions

    lines = grouped((findings[spot].source_line, spot) for spot in sorted(findings, key=rank))
    return {spot: findings[spot] for group in lines.values() for spot in group}
