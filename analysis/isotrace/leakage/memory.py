"""Where a run goes in memory: the lines that it touches, its table, and a close-up."""

from collections.abc import Iterator, Sequence

import numpy as np

from isotrace.leakage.digests import DigestedTrace
from isotrace.leakage.metadata import TABLE_READS
from isotrace.leakage.profile import Profile
from isotrace.leakage.views import site_flags
from isotrace.model.compare import BANKS, CLOSE_UP_BYTES, LINE_BYTES, Accesses, Excerpt, TableMap
from isotrace.tracefile import Events, Kind
from isotrace.tracefile.events import Words, is_access
from isotrace.tracefile.observer import grains
from isotrace.tracefile.trace import Trace

_EXCERPT_ACCESSES = 200
_SEARCHED_ACCESSES = 4096
_BLOCK_BYTES = 1 << 20
_ALL_MEMORY = (0, 2**64 - 1)


def cache_lines(trace: DigestedTrace) -> int:
    """Of data: read, written or prefetched."""
    lines: set[int] = set()
    with trace.stream.expanding("lines") as child:
        while child.stdout and (block := child.stdout.read(_BLOCK_BYTES)):
            lines.update(np.frombuffer(block, "<u8").tolist())
    return len(lines)


def map_table(profile: Profile, traces: Sequence[Trace]) -> tuple[int, TableMap] | None:
    """The table's address and its map. It is the longest run of lines that table reads load."""
    if profile.operation != TABLE_READS:
        return None
    banks = _banks_by_value(profile, traces)
    lines = np.unique(np.concatenate(list(banks.values())) // np.uint64(BANKS))
    table = max(np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1), key=len)
    if not len(table):
        return None
    shown = table[: CLOSE_UP_BYTES // LINE_BYTES].tolist()
    read = {value: set(each.tolist()) for value, each in banks.items()}

    def readers(bank: int) -> str:
        return f"{sum(1 << value for value in read if bank in read[value]):x}"

    rows = [[readers(line * BANKS + at) for at in range(BANKS)] for line in shown]
    return shown[0] * LINE_BYTES, TableMap(len(table), rows)


def excerpt_of_difference(
    first: Trace, second: Trace, parting: int, duration: int
) -> Excerpt | None:
    """Around the first access from event `parting` on that the two do not share, if any."""
    sides = [_accesses(t, _ALL_MEMORY, parting, _SEARCHED_ACCESSES) for t in (first, second)]
    unshared = set(sides[0]) ^ set(sides[1])
    if not unshared:
        return None
    event, address = min(unshared)
    return _excerpt(first, second, address - address % CLOSE_UP_BYTES, event, duration)


def excerpt_of_table(trace: Trace, table: int | None, duration: int) -> Excerpt | None:
    """For equal traces: from the middle of the run, at the table or wherever the run then is."""
    middle = trace.header.events // 2
    span = _ALL_MEMORY if table is None else (table, table + CLOSE_UP_BYTES - 1)
    for event, address in _accesses(trace, span, middle, 1):
        origin = address - address % CLOSE_UP_BYTES if table is None else table
        return _excerpt(trace, trace, origin, event, duration)
    return None


def _excerpt(first: Trace, second: Trace, origin: int, start: int, duration: int) -> Excerpt:
    span = (origin, origin + CLOSE_UP_BYTES - 1)
    sides = [_accesses(trace, span, start, _EXCERPT_ACCESSES) for trace in (first, second)]
    # Both end at the same time, or what one side lacks would pass for a difference.
    end = min([start + duration] + [s[-1][0] for s in sides if len(s) == _EXCERPT_ACCESSES])
    kept = [[(event, address) for event, address in side if event <= end] for side in sides]
    return Excerpt(*(Accesses([e for e, _ in s], [a - origin for _, a in s]) for s in kept))


def _accesses(trace: Trace, span: tuple[int, int], start: int, most: int) -> list[tuple[int, int]]:
    """The event number and the address of the first few accesses within `span`."""
    low, high = np.array(span, np.uint64)
    found: list[tuple[int, int]] = []
    for done, events in trace.placed_chunks():
        values = events["value"]
        inside = np.flatnonzero(is_access(events) & (values >= low) & (values <= high))
        chosen = inside[inside + done >= start][: most - len(found)]
        found += zip((chosen + done).tolist(), values[chosen].tolist(), strict=True)
        if len(found) == most:
            break
    return found


def _banks_by_value(profile: Profile, traces: Sequence[Trace]) -> dict[int, Words]:
    """From one inner window that holds each value."""
    banks: dict[int, Words] = {}
    for trace, windows in zip(traces, profile.chosen, strict=True):
        place_of = {windows[at]: at for at in range(1, len(windows) - 1)}
        wanted = {at: value for value, at in place_of.items() if value not in banks}
        for step, reads in _table_reads(profile, trace) if wanted else ():
            if (value := wanted.get(profile.window_of(step))) is not None:
                touched = _grains_touched(reads, "bank")
                banks[value] = np.union1d(banks.get(value, touched), touched)
    return banks


def _table_reads(profile: Profile, trace: Trace) -> Iterator[tuple[int, Events]]:
    """The loads of the table's read function, with their step."""
    is_inner, step = site_flags(trace, profile.cutter.inner), 0
    for events in trace.chunks_with(profile.cutter.inner, profile.cutter.entries):
        cuts = profile.cutter.cuts(events["site"], events["kind"], events["value"])
        reads = np.flatnonzero(is_inner.take(events["site"]) & (events["kind"] == int(Kind.READ)))
        yield from enumerate(np.split(events.take(reads), np.searchsorted(reads, cuts)), step)
        step += len(cuts)


def _grains_touched(accesses: Events, observer: str) -> Words:
    ((first, last),) = grains(accesses, [observer])
    more = last - first
    spans = [first[more >= n] + np.uint64(n) for n in range(int(more.max(initial=0)) + 1)]
    return np.unique(np.concatenate(spans))
