"""A lower bound on what each instruction reveals: it tells n secrets apart, so log2(n) bits."""

import math
from collections.abc import Sequence

from isotrace.leakage.digests import Digest, DigestedTrace, varying_sites
from isotrace.leakage.parting import first_difference, place_of
from isotrace.model.compare import SiteLeakage
from isotrace.model.observers import OBSERVERS
from isotrace.tracefile import Kind

_PATH = "path"  # a branch elsewhere decides how often the site runs, or whom it returns to
_KINDS = {
    Kind.BRANCH: "branch",
    Kind.CALL: "branch",
    Kind.REPEAT: "branch",
    Kind.RETURN: _PATH,
    Kind.OPERAND: "operand",
}


def site_leakages(
    traces: Sequence[DigestedTrace], secrets: int, secret_bits: int
) -> list[SiteLeakage]:
    """`traces` are the two or more distinct ones among those of `secrets` secrets."""
    varying = varying_sites(traces)
    seen = {
        site: {o: {trace.digests.of_site(site, o) for trace in traces} for o in OBSERVERS}
        for site in varying
    }
    could_try_more = math.log2(secrets) < secret_bits
    known = max((trace.sites for trace in traces), key=len)
    leakages = [
        SiteLeakage(
            place_of(known[site]),
            _PATH if _follows_count(seen[site][OBSERVERS[0]]) else _kind(traces, site),
            {observer: _floored_log2(len(kinds)) for observer, kinds in seen[site].items()},
            could_try_more and len(seen[site][OBSERVERS[0]]) == secrets,
        )
        for site in varying
    ]
    # After a branch much else differs too, so the place where the traces part goes first.
    parting = first_difference(traces[0], traces[1], OBSERVERS[0])
    origin = parting and parting.place
    return sorted(
        leakages, key=lambda s: (s.place != origin, s.kind == _PATH, -sum(s.bits.values()))
    )


def _follows_count(digests: set[Digest]) -> bool:
    """Whether how often the site ran says all. Then the cause is a branch elsewhere."""
    return len(digests) == len({digest.events for digest in digests})


def _kind(traces: Sequence[DigestedTrace], site: int) -> str:
    """A site with several kinds of event is named for the one that more observers see."""
    kinds = (trace.digests.highest_kind(site) for trace in traces)
    return _KINDS.get(next(kind for kind in kinds if kind is not None), "address")


def _floored_log2(count: int) -> float:
    """Rounded down, so that it stays a lower bound."""
    return math.floor(100 * math.log2(count)) / 100
