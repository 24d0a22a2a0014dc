"""A trace with digests of what each observer sees of it, which traces/file/digest.c makes.

They answer most questions, so the events of most traces are never read.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from isotrace.model.observers import OBSERVERS
from isotrace.tracefile import Events, Kind
from isotrace.tracefile.recording import Recording
from isotrace.tracefile.stream import Stream
from isotrace.tracefile.trace import Trace

_DIGESTS = np.dtype(
    [("name", "<u8"), ("events", "<u8"), ("kinds", "<u8"), ("seen", "<u8", len(OBSERVERS))]
)


class Digest(NamedTuple):
    events: int
    seen: int  # of those events, in order


class Digests:
    """A site's do not depend on what other sites did, and none on how the sites are numbered."""

    def __init__(self, printed: bytes) -> None:
        records = np.frombuffer(printed, _DIGESTS)
        self.events, self.sites = int(records[0]["events"]), records[1:]
        self.whole = {
            observer: Digest(self.events, seen)
            for observer, seen in zip(OBSERVERS, records[0]["seen"].tolist(), strict=True)
        }

    def of_site(self, site: int, observer: str) -> Digest:
        if site >= len(self.sites):
            return Digest(0, 0)
        _, events, _, seen = self.sites[site].item()
        return Digest(events, int(seen[OBSERVERS.index(observer)]))

    def highest_kind(self, site: int) -> Kind | None:
        kinds = int(self.sites["kinds"][site]) if site < len(self.sites) else 0
        return Kind(kinds.bit_length() - 1) if kinds else None


class DigestedTrace(Trace):
    def __init__(self, recording: Recording, secret: bytes, path: Path) -> None:
        stream, run = recording.record(secret, path)
        self.stream, self.sites, self.digests = stream, stream.sites, _digested(stream)
        self.header = replace(recording.header(secret, stream, run), events=self.digests.events)

    def chunks_with(self, sites: Collection[int], arrivals: Collection[int]) -> Iterator[Events]:
        return self.stream.chunks_with(sites, arrivals)

    def _stored_chunks(self) -> Iterator[Events]:
        return self.stream.chunks()


def varying_sites(traces: Sequence[DigestedTrace]) -> list[int]:
    """For the finest observer. A later trace of a session may know more sites."""
    rows = np.zeros((len(traces), max(len(trace.digests.sites) for trace in traces)), _DIGESTS)
    for row, trace in zip(rows, traces, strict=True):
        row[: len(trace.digests.sites)] = trace.digests.sites
    events, seen = rows["events"], rows["seen"][..., 0]
    varies = ((events != events[0]) | (seen != seen[0])).any(axis=0)
    return [int(site) for site in np.flatnonzero(varies)]


def _digested(stream: Stream) -> Digests:
    with TemporaryFile(dir=stream.path.parent) as names:
        names.write(np.array([site.address for site in stream.sites], "<u8").data)
        names.seek(0)
        with stream.expanding("digest", stdin=names) as child:
            assert child.stdout
            printed = child.stdout.read()
    return Digests(printed)
