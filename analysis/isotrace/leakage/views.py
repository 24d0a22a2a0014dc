"""The events of a trace as one observer sees them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from isotrace.tracefile.events import Flags, Words, as_words, picked
from isotrace.tracefile.observer import grains
from isotrace.tracefile.trace import Trace

# The first three are odd and so is the sum of the last two: no bit of a single field is lost.
_SITE, _SHAPE, _FIRST, _LAST = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xA0761D6478BD642E], np.uint64
)


class Seen(NamedTuple):
    """Consecutive events. Two look alike to the observer if their tokens are equal."""

    sites: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    values: Words  # of an access: its address without the bits below the grain
    tokens: Words


def observe(trace: Trace, observer: str) -> Iterator[Seen]:
    """Tokens do not depend on how the sites are numbered."""
    return (seen for (seen,) in observe_together(trace, [observer]))


def observe_together(
    trace: Trace, observers: Sequence[str], only: Flags | None = None, also: Sequence[int] = ()
) -> Iterator[list[Seen]]:
    """Each observer's view of the same stretch, for the cost of reading the trace once.

    `only` has a flag for each site. Transfers to one of `also` are kept whatever their site.
    """
    site_tokens = np.array([site.address for site in trace.sites], np.uint64) * _SITE
    if only is None:
        chunks = trace.chunks(idle_lanes=True)
    else:
        chunks = trace.chunks_with(np.flatnonzero(only).tolist(), also)
    for events in chunks:
        if only is not None:
            is_kept = only.take(events["site"])
            for value in also:
                is_kept |= events["value"] == np.uint64(value)
            events = picked(events, np.flatnonzero(is_kept))
        if not len(events):
            continue
        sites, kinds = events["site"].copy(), events["kind"].copy()
        shapes = as_words(events)[:, 0] >> np.uint64(32)  # size, kind and lane
        common = site_tokens.take(sites) + shapes * _SHAPE
        yield [
            Seen(sites, kinds, first, common + first * _FIRST + last * _LAST)
            for first, last in grains(events, observers)
        ]


def site_flags(trace: Trace, sites: list[int]) -> Flags:
    """Traces of one session number their sites alike, but a later one may know more of them."""
    return np.isin(np.arange(len(trace.sites)), sites)
