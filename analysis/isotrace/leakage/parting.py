"""The first event in which an observer can tell two traces apart."""

from isotrace.leakage.views import observe
from isotrace.model.compare import Instruction, Parting
from isotrace.tracefile import ACCESS_KINDS, Kind, Site
from isotrace.tracefile.trace import Trace

_TRANSFERS = {Kind.BRANCH: "branch to", Kind.CALL: "call of", Kind.RETURN: "return to"}


def place_of(site: Site) -> Instruction:
    line = f"{site.file}:{site.line}" if site.file and site.line else None
    return Instruction(site.location, site.function, site.instruction, line)


def first_difference(first: Trace, second: Trace, observer: str) -> Parting | None:
    number = _alike_events(first, second, observer)
    if number == first.header.events == second.header.events:
        return None
    (place, seen), (other_place, other_seen) = (_describe(t, number) for t in (first, second))
    secrets = [trace.header.secret or "" for trace in (first, second)]
    return Parting(number, place or other_place, [seen, other_seen], secrets)


def _alike_events(first: Trace, second: Trace, observer: str) -> int:
    """From the start. The chunks of two traces line up, until the shorter one ends."""
    alike = 0
    for a, b in zip(observe(first, observer), observe(second, observer), strict=False):
        differs = a.tokens[: len(b.tokens)] != b.tokens[: len(a.tokens)]
        if differs.any():
            return alike + int(differs.argmax())
        alike += len(differs)
    return alike


def _describe(trace: Trace, number: int) -> tuple[Instruction | None, str]:
    if number == trace.header.events:
        return None, "the end of the trace"
    site, _, kind, _, value = trace.events_at([number])[number].tolist()
    return place_of(trace.sites[site]), _words(trace, Kind(kind), value)


def _words(trace: Trace, kind: Kind, value: int) -> str:
    if kind in ACCESS_KINDS:
        return f"{kind.name.lower()} at {trace.header.place_of(value)}"
    if kind == Kind.IDLE_LANE:
        return "an idle lane"
    if kind in _TRANSFERS:
        return f"{_TRANSFERS[kind]} {trace.header.place_of(value)}"
    return f"{'count' if kind == Kind.REPEAT else 'operand'} {value:#x}"
