"""The comparison of several targets, from their sources to its result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

from isotrace.build.cache import scratch_folder
from isotrace.build.target import Target
from isotrace.compare.cycles import Entry, add_cycles
from isotrace.engines.environment import recording_facts
from isotrace.host.errors import Inconclusive
from isotrace.host.process import on_all_cores
from isotrace.kernels import parse_kernel
from isotrace.leakage.analysis import measure_leakage
from isotrace.leakage.digests import DigestedTrace
from isotrace.leakage.parting import first_difference
from isotrace.leakage.recording import record_runs, recorder_of
from isotrace.model.compare import Comparison, Leakage, Pair
from isotrace.model.observers import OBSERVERS
from isotrace.model.options import HOST_CPU, CheckOptions

_MOST_AT_ONCE = 4


def compare_targets(
    sides: Sequence[tuple[Target, CheckOptions]],
    seconds: float,
    progress: Callable[[str], None] = lambda _: None,
) -> Comparison:
    """`seconds` is for measuring cycles; with 0 nothing is timed.

    Raises UsageError. A target that cannot be recorded has `problems` in the result.
    """
    seed = sides[0][1].seed  # for all, so that they run on the same secrets
    sides = [(target, replace(options, seed=seed)) for target, options in sides]

    def measure(number: int) -> tuple[Leakage, DigestedTrace | None]:
        """With its first trace, the only one whose events stay."""
        target, options = sides[number]
        progress(f"{target.name} ({number + 1} of {len(sides)})")
        record = recorder_of(target, options, scratch / str(number))
        try:
            recorded = record_runs(record, options)
            leakage = measure_leakage(recorded, record, options.seed)
        except Inconclusive as error:
            return Leakage(target.name, problems=[str(error)]), None
        for trace in filter(None, (*recorded.tried[1:], *recorded.profiling, recorded.victim)):
            trace.stream.discard()
        return leakage, recorded.tried[0]

    with scratch_folder() as scratch:
        measured = on_all_cores(measure, range(len(sides)), _MOST_AT_ONCE)
        pairs = _pairs([first for _, first in measured if first])
    results = [leakage for leakage, _ in measured]

    entries = (Entry(*side, found) for side, found in zip(sides, results, strict=True))
    for (target, _), leakage in zip(sides, results, strict=True):
        leakage.description = parse_kernel(target.kernel).description if target.kernel else ""
    working = [entry for entry in entries if not entry.leakage.problems]
    if seconds:
        progress("measuring cycles")
        add_cycles(working, seconds)
    for _, options, leakage in working:
        if leakage.cycles and set(options.cpus) - {HOST_CPU}:
            leakage.not_checked.append("cycles are those of this CPU, whatever --cpu shows")
    engines = {leakage.tracer for leakage in results}
    return Comparison(results, pairs, recording_facts(*sides[0], engines))


def _pairs(traces: Sequence[DigestedTrace]) -> list[Pair]:
    """Secrets of one size are generated alike, so such targets ran on the same one."""
    pairs, digested = [], [(trace, trace.digests.whole) for trace in traces]
    for (one, ones), (other, others) in combinations(digested, 2):
        equal = {observer: ones[observer] == others[observer] for observer in OBSERVERS}
        where = None if equal[OBSERVERS[0]] else first_difference(one, other, OBSERVERS[0])
        said, also_said = one.header.metadata, other.header.metadata
        differences = [
            f"{key} {said[key]} against {also_said[key]}"
            for key in said
            if "." not in key and also_said.get(key, said[key]) != said[key]
        ]
        names = [one.header.target, other.header.target]
        pairs.append(Pair(names, equal, where and replace(where, secrets=[]), differences))
    return pairs
