"""Learning how each window value looks to an observer, from traces of chosen exponents.

One exponent holds many window values, so two traces are usually enough. That rests on a value
looking the same in every window, which is tested here and never assumed.
"""

import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from isotrace.leakage.digests import DigestedTrace, varying_sites
from isotrace.leakage.metadata import Exponent, counted_functions, operation_counts
from isotrace.leakage.steps import Cutter
from isotrace.model.observers import OBSERVERS
from isotrace.tracefile.trace import Trace

Look = Hashable  # a digest of what an observer sees of one window


@dataclass(frozen=True)
class Profile:
    exponent: Exponent
    operation: str  # whose calls start the steps
    cutter: Cutter
    sites: list[int]  # those that depend on the exponent
    top_first: bool
    chosen: list[list[int]]  # the windows of each profiling exponent
    looks: dict[str, list[list[Look]]]  # by observer, trace and window

    def window_of(self, step: int) -> int:
        return self.exponent.windows - step if self.top_first else step - 1

    def looks_in(self, trace: Trace) -> dict[str, list[Look]]:
        """By observer and window, the lowest first."""
        symbols = self.cutter.symbols(trace, OBSERVERS, self.sites)
        return {observer: _by_window(row, self.top_first) for observer, row in symbols.items()}

    def look_of_values(self, observer: str) -> list[Look]:
        found = _inner_looks(self.chosen, self.looks[observer])
        return [next(iter(found[value])) for value in range(self.exponent.values)]


def profiling_exponents(exponent: Exponent, seed: int) -> list[int]:
    """Pairs of exponents whose inner windows hold every value at least twice.

    In a pair each window differs by one, so any two kinds of value meet in some window.
    The two outer windows do not count: their steps border on set-up and clean-up.
    """
    inner = exponent.windows - 2
    if inner < 2:
        return []
    generator = random.Random(f"profile {seed}")
    pairs = -(-exponent.values // inner)
    values = [at % exponent.values for at in range(pairs * inner)]
    generator.shuffle(values)
    exponents = []
    for start in range(0, len(values), inner):
        windows = [0, *values[start : start + inner], 0]
        following = [(value + 1) % exponent.values for value in windows]
        exponents += [exponent.joined(windows), exponent.joined(following)]
    return exponents


def learn_profile(
    exponent: Exponent, numbers: Sequence[int], traces: Sequence[DigestedTrace]
) -> Profile | None:
    """None unless some counted function starts steps that depend on one window each."""
    counts = operation_counts(traces[0]) if traces else {}
    operations = [name for name, count in counts.items() if count == exponent.windows]
    if not operations:
        return None
    sites = varying_sites(traces)
    chosen = [exponent.split(number) for number in numbers]
    for operation in operations:
        function = counted_functions(traces[0].header.metadata)[operation]
        cutter = Cutter.at_calls_of(function, traces[-1])
        symbols = _symbols(cutter, traces, sites)
        for top_first in (True, False):
            if all(_fits(exponent, chosen, rows, top_first) for rows in symbols.values()):
                looks = {
                    observer: [_by_window(row, top_first) for row in rows]
                    for observer, rows in symbols.items()
                }
                return Profile(exponent, operation, cutter, sites, top_first, chosen, looks)
    return None


def _symbols(
    cutter: Cutter, traces: Sequence[Trace], sites: list[int]
) -> dict[str, list[list[bytes]]]:
    by_trace = [cutter.symbols(trace, OBSERVERS, sites) for trace in traces]
    return {observer: [symbols[observer] for symbols in by_trace] for observer in OBSERVERS}


def _by_window(symbols: list[bytes], top_first: bool) -> list[Look]:
    return [*(symbols[:0:-1] if top_first else symbols[1:])]


def _inner_looks(chosen: list[list[int]], looks: list[list[Look]]) -> dict[int, set[Look]]:
    found = defaultdict(set)
    for windows, row in zip(chosen, looks, strict=True):
        for value, look in zip(windows[1:-1], row[1:-1], strict=True):
            found[value].add(look)
    return found


def _fits(
    exponent: Exponent, chosen: list[list[int]], symbols: list[list[bytes]], top_first: bool
) -> bool:
    if any(len(row) != exponent.windows + 1 or row[0] != symbols[0][0] for row in symbols):
        return False
    found = _inner_looks(chosen, [_by_window(row, top_first) for row in symbols])
    if any(len(looks) > 1 for looks in found.values()):
        return False
    # If all values look alike and yet the traces differ, the leak lies outside the inner steps.
    all_alike = len(set().union(*found.values())) == 1
    return not all_alike or all(row == symbols[0] for row in symbols)
