"""Cutting a trace into one step for each window, at the calls of one function."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from isotrace.leakage.metadata import is_function
from isotrace.leakage.views import observe_together, site_flags
from isotrace.tracefile import Kind
from isotrace.tracefile.events import Words
from isotrace.tracefile.trace import Trace


@dataclass(frozen=True)
class Cutter:
    """Every observer sees calls, so cutting needs nothing that one lacks."""

    entries: list[int]  # the function's addresses
    inner: list[int]  # its own sites

    @staticmethod
    def at_calls_of(function: str, trace: Trace) -> "Cutter":
        sites = trace.sites
        inner = [n for n, site in enumerate(sites) if is_function(site.function, function)]
        return Cutter([sites[n].address for n in inner if sites[n].is_entry], inner)

    def cuts(
        self, sites: NDArray[np.uint32], kinds: NDArray[np.uint8], values: Words
    ) -> NDArray[np.intp]:
        """The positions of the calls among these events."""
        arrivals = np.flatnonzero(np.isin(values, np.array(self.entries, np.uint64), kind="sort"))
        # A jump from outside is a tail call; one from inside is a loop.
        is_tail_call = (kinds[arrivals] == int(Kind.BRANCH)) & ~np.isin(sites[arrivals], self.inner)
        return np.compress((kinds[arrivals] == int(Kind.CALL)) | is_tail_call, arrivals)

    def symbols(
        self, trace: Trace, observers: Sequence[str], sites: list[int]
    ) -> dict[str, list[bytes]]:
        """Digests of what `sites` show each observer: before the first step, then in each step."""
        is_wanted = site_flags(trace, sites)
        hashes = {observer: [hashlib.sha256()] for observer in observers}
        for views in observe_together(trace, observers, is_wanted, self.entries):
            for steps, seen in zip(hashes.values(), views, strict=True):
                kept = np.flatnonzero(is_wanted.take(seen.sites))
                cuts = np.searchsorted(kept, self.cuts(seen.sites, seen.kinds, seen.values))
                continued, *begun = np.split(seen.tokens.take(kept), cuts)
                steps[-1].update(continued.data)
                steps += [hashlib.sha256(tokens.data) for tokens in begun]
        return {observer: [step.digest() for step in steps] for observer, steps in hashes.items()}
