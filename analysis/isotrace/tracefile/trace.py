"""The events of one run, wherever they are kept."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from isotrace.tracefile.description import Header, Site
from isotrace.tracefile.events import Events, Kind, picked


class Trace(ABC):
    header: Header
    sites: list[Site]

    def chunks(self, idle_lanes: bool = False) -> Iterator[Events]:
        """The events in execution order, as arrays of EVENT.

        With `idle_lanes`, lanes that a mask switched off are included. Then runs that take the
        same path line up event by event, and all chunks but the last hold CHUNK_EVENTS.
        """
        for events in self._stored_chunks():
            if not idle_lanes and (is_idle := events["kind"] == int(Kind.IDLE_LANE)).any():
                events = picked(events, np.flatnonzero(~is_idle))
            if len(events):
                yield events

    def chunks_with(self, sites: Collection[int], arrivals: Collection[int]) -> Iterator[Events]:
        """The events of these sites, idle lanes too, and the transfers to these addresses.
        Any others may be among them."""
        return self._stored_chunks()

    def placed_chunks(self) -> Iterator[tuple[int, Events]]:
        """With idle lanes, and each with the number of its first event."""
        done = 0
        for events in self._stored_chunks():
            yield done, events
            done += len(events)

    def events_at(self, positions: Collection[int]) -> dict[int, np.void]:
        """Those that exist. It reads no further than it must."""
        found: dict[int, np.void] = {}
        for start, events in self.placed_chunks() if positions else ():
            end = start + len(events)
            found |= {at: events[at - start].copy() for at in positions if start <= at < end}
            if end > max(positions):
                break
        return found

    def site_at(self, address: int) -> Site | None:
        """The instruction at a stored address, such as a call's destination."""
        number = self._site_numbers.get(address)
        return None if number is None else self.sites[number]

    def calls(self) -> Counter[str]:
        """How often each named function was entered: by a call, or by a jump from another."""
        functions = np.unique([site.function for site in self.sites], return_inverse=True)[1]
        entries = np.array(sorted(s.address for s in self.sites if s.is_entry), np.uint64)
        numbers = np.array([self._site_numbers[address] for address in entries.tolist()], int)
        counts = np.zeros(len(entries), int)
        for events in self.chunks_with((), entries.tolist()) if len(entries) else ():
            kinds = events["kind"]
            jumps = events[(kinds == int(Kind.CALL)) | (kinds == int(Kind.BRANCH))]
            at = np.searchsorted(entries, jumps["value"]).clip(max=len(entries) - 1)
            is_foreign = functions[jumps["site"]] != functions[numbers[at]]
            enters = (entries[at] == jumps["value"]) & (is_foreign | (jumps["kind"] == Kind.CALL))
            counts += np.bincount(at[enters], minlength=len(entries))
        calls: Counter[str] = Counter()
        for number, count in zip(numbers.tolist(), counts.tolist(), strict=True):
            calls[self.sites[number].function] += count
        return +calls

    @cached_property
    def _site_numbers(self) -> dict[int, int]:
        return {site.address: number for number, site in enumerate(self.sites)}

    @abstractmethod
    def _stored_chunks(self) -> Iterator[Events]:
        """All but the last hold CHUNK_EVENTS."""
