"""Everything that the traces of one target tell."""

from collections.abc import Iterator

from isotrace.host.errors import Inconclusive
from isotrace.leakage import memory, windows
from isotrace.leakage.digests import Digest, DigestedTrace
from isotrace.leakage.metadata import Exponent, counted_functions, operation_counts
from isotrace.leakage.parting import first_difference
from isotrace.leakage.profile import Profile, learn_profile
from isotrace.leakage.read_back import read_exponent, score
from isotrace.leakage.recording import Record, Recorded
from isotrace.leakage.sites import site_leakages
from isotrace.model.compare import Leakage, ObserverLeakage
from isotrace.model.observers import OBSERVERS

_EXCERPT_WINDOWS = 16


def measure_leakage(recorded: Recorded, record: Record, seed: int) -> Leakage:
    """Raises Inconclusive if the traces mean nothing. `record` is for a sweep, if one is needed."""
    plan, first = recorded.plan, recorded.tried[0]
    if first.digests.whole != recorded.repeated.digests.whole:
        where = first_difference(first, recorded.repeated, OBSERVERS[0])
        raise Inconclusive(f"the same secret gives different traces, from {where}")
    leakage = Leakage(
        first.header.target,
        tracer=first.header.tracer,
        secrets=len(plan.secrets),
        metadata=first.header.metadata,
        events=first.header.events,
        cache_lines=memory.cache_lines(first),
        not_checked=list(_limits(recorded)),
    )
    _add_counts(leakage, first)
    # The chosen exponents are secrets too: "equal" must not stand beside a measured leak.
    distinct = _add_equality(leakage, [*recorded.tried, *recorded.profiling])
    if len(distinct) > 1:
        leakage.sites = site_leakages(distinct, leakage.secrets, plan.secret_bits)

    profile, table_at = None, None
    if plan.exponent:
        profile = learn_profile(plan.exponent, plan.profiling, recorded.profiling)
        looks = windows.looks_of(profile, record, plan.exponent, plan.secrets[0], seed)
        _add_windows(leakage, plan.exponent, looks)
        _add_read_back(leakage, recorded, profile)
    if profile and (table := memory.map_table(profile, recorded.profiling)):
        table_at, leakage.table = table
    _add_excerpt(leakage, recorded, distinct, table_at)
    return leakage


def _limits(recorded: Recorded) -> Iterator[str]:
    if recorded.plan.has_other_publics:
        yield "compare tried one value of the public input and of the secret's public bits"
    if len({trace.header.declassified for trace in recorded.tried}) > 1:
        yield "compare counts differences that follow from declassified values; check does not"


def _add_counts(leakage: Leakage, trace: DigestedTrace) -> None:
    for operation, count in operation_counts(trace).items():
        if count is None:
            function = counted_functions(leakage.metadata)[operation]
            leakage.not_checked.append(
                f"{operation} were not counted: {function} was never called, or it was inlined"
            )
        else:
            leakage.counts[operation] = count


def _add_equality(leakage: Leakage, traces: list[DigestedTrace]) -> list[DigestedTrace]:
    """Returns one of each kind of trace, for the finest observer; the first trace is first."""
    traces = list({trace.header.secret: trace for trace in traces}.values())
    leakage.secrets = len(traces)
    distinct: dict[str, dict[Digest, DigestedTrace]] = {observer: {} for observer in OBSERVERS}
    for observer, kinds in distinct.items():
        for trace in traces:
            kinds.setdefault(trace.digests.whole[observer], trace)
        first, *others = kinds.values()
        where = first_difference(first, others[0], observer) if others else None
        leakage.observers[observer] = ObserverLeakage(not others, len(kinds), where)
    return list(distinct[OBSERVERS[0]].values())


def _add_windows(leakage: Leakage, exponent: Exponent, looks: windows.Looks) -> None:
    leakage.exponent_bits, leakage.window_bits = exponent.bits, exponent.window_bits
    for observer, seen in leakage.observers.items():
        seen.bits_per_window = round(windows.window_bits(looks[observer]), 2)
        seen.bits_per_exponent = round(windows.exponent_bits(exponent, looks[observer]), 2)
        seen.equal &= not seen.bits_per_window
    if unexplained := leakage.unexplained:
        leakage.not_checked.append(
            f"the traces differ for {', '.join(unexplained)} by something other than a window's "
            "value, or in windows that were not measured: the bits per window do not cover that"
        )


def _add_read_back(leakage: Leakage, recorded: Recorded, profile: Profile | None) -> None:
    if not (profile and recorded.victim):
        leakage.not_checked.append(
            "the exponent was not read back, and the bits are those of one middle window: no "
            "counted function cuts the trace into steps that depend on one window each"
        )
        return
    looks = profile.looks_in(recorded.victim)
    for observer, seen in leakage.observers.items():
        guess = read_exponent(profile, observer, looks[observer])
        seen.read_back = score(guess, recorded.plan.victim)


def _add_excerpt(
    leakage: Leakage, recorded: Recorded, distinct: list[DigestedTrace], table_at: int | None
) -> None:
    first, exponent = recorded.tried[0], recorded.plan.exponent
    duration = first.header.events
    if exponent:
        duration = duration * _EXCERPT_WINDOWS // exponent.windows
    seen = leakage.observers[OBSERVERS[0]]
    if seen.first_difference:
        parted_at = seen.first_difference.event
        leakage.excerpt = memory.excerpt_of_difference(first, distinct[1], parted_at, duration)
    elif seen.equal:
        leakage.excerpt = memory.excerpt_of_table(first, table_at, duration)
