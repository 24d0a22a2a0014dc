"""A recorder's stream on disk, from which traces/file/expand.c makes events on demand."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import zstandard

from isotrace.host import process
from isotrace.sites.table import Sites
from isotrace.tracefile.description import Module, Site
from isotrace.tracefile.events import CHUNK_EVENTS, EVENT, Events
from isotrace.tracefile.writer import await_converter, converter

_IS_LEFT_OUT, _SHOWS_ARRIVALS = 1 << 31, 1 << 30
_MOST_PLAIN_BYTES = 256 << 20


@dataclass
class Stream:
    path: Path
    table: Sites
    numbers: Sequence[int]  # of each site of the table, among `sites`
    sites: list[Site]
    modules: Sequence[Module]
    timeout: float
    summary: dict[str, Any] = field(default_factory=dict)  # the converter's, once it has run
    _is_packed: bool = False

    @contextmanager
    def expanding(
        self,
        sink: str = "event",
        flags: Sequence[int] = (),
        stdin: process.Stream = process.DEVNULL,
    ) -> Iterator[process.Child]:
        """The converter, linked with that file of traces/file/. Read its output to the end.
        `flags` are for each of `sites`."""
        numbers = np.array(self.numbers, "<u4")
        if flags:
            numbers |= np.array(flags, "<u4")[numbers]
        extents = [str(n) for m in self.modules for n in (m.base, m.start, m.end)]
        with ExitStack() as stack:

            def temporary() -> Path:
                return Path(stack.enter_context(NamedTemporaryFile(dir=self.path.parent)).name)

            summary, numbers_path = temporary(), temporary()
            numbers.tofile(numbers_path)
            plain = self._unpacked(temporary()) if self._is_packed else self.path
            files = (summary, self.table.sites_path, plain, numbers_path)
            command: process.Command = [converter("expand", sink), *files, *extents]
            with process.Child(command, stdin=stdin, title="the trace writer") as child:
                child.limit_time(self.timeout)
                yield child
                await_converter(child)
            self.summary = json.loads(summary.read_bytes())

    def chunks(self, flags: Sequence[int] = ()) -> Iterator[Events]:
        with self.expanding(flags=flags) as child:
            while True:
                events = np.empty(CHUNK_EVENTS, EVENT)
                if not (size := child.stdout.readinto(events.view(np.uint8))):  # type: ignore[union-attr]
                    return
                yield events[: size // EVENT.itemsize]

    def chunks_with(self, sites: Collection[int], arrivals: Collection[int]) -> Iterator[Events]:
        kept, ends = set(sites), set(arrivals)
        return self.chunks(
            [
                _IS_LEFT_OUT * (number not in kept) | _SHOWS_ARRIVALS * (site.address in ends)
                for number, site in enumerate(self.sites)
            ]
        )

    def move_to(self, path: Path) -> None:
        """Out of the way of the next recording. A long one is packed to save the disk."""
        latest, self.path = self.path, path
        self._is_packed = latest.stat().st_size > _MOST_PLAIN_BYTES
        if not self._is_packed:
            latest.rename(self.path)
            return
        with latest.open("rb") as plain, self.path.open("wb") as packed:
            zstandard.ZstdCompressor(1).copy_stream(plain, packed)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _unpacked(self, path: Path) -> Path:
        with self.path.open("rb") as packed, path.open("wb") as plain:
            zstandard.ZstdDecompressor().copy_stream(packed, plain)
        return path
