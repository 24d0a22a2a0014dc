"""Reading a trace file, in constant memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import zstandard

from isotrace.host.errors import UsageError
from isotrace.tracefile import container
from isotrace.tracefile.container import Damaged
from isotrace.tracefile.description import decode_description
from isotrace.tracefile.events import CHUNK_EVENTS, EVENT, Events, Kind
from isotrace.tracefile.trace import Trace


class TraceFile(Trace):
    """Opening verifies the checksum. Whatever is wrong with the file is a UsageError."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        """`name` stands for the file in messages."""
        self.path, self.name = Path(path), name or str(path)
        with self._opened() as file:
            self._identity = _identity(file)
            self._frames = container.read_container(file)
            text = _decompressor().stream_reader(self._frames.description)
            try:
                self.header, self.sites = decode_description(_bounded(text))
            except ValueError as error:
                raise Damaged(f"is corrupt: its description is invalid ({error})") from error
            if not self.header.events:
                raise Damaged("is empty: it holds no events")

    def _stored_chunks(self) -> Iterator[Events]:
        with self._opened() as file:
            if _identity(file) != self._identity:
                raise Damaged("changed while it was being read")
            file.seek(self._frames.events_at)
            stream = _decompressor().stream_reader(_Slice(file, self._frames.events_bytes))  # type: ignore[arg-type]
            for done in range(0, self.header.events, CHUNK_EVENTS):
                events = np.empty(min(CHUNK_EVENTS, self.header.events - done), EVENT)
                if stream.readinto(events.view(np.uint8)) != events.nbytes:
                    raise Damaged("is corrupt: it holds fewer events than it declares")
                if events["site"].max() >= len(self.sites) or events["kind"].max() >= len(Kind):
                    raise Damaged("is corrupt: an event has an unknown site or kind")
                if done + len(events) == self.header.events and stream.read(1):
                    raise Damaged("is corrupt: it holds more events than it declares")
                yield events

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            raise UsageError(f"cannot read {self.name}: {error.strerror or error}") from error
        except zstandard.ZstdError as error:
            raise UsageError(f"{self.name} is corrupt: {error}") from error
        except Damaged as error:
            raise UsageError(f"{self.name} {error}") from error


class _Slice:
    """The next `size` bytes of a file."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._left = file, size

    def read(self, size: int) -> bytes:
        block = self._file.read(min(size, self._left))
        self._left -= len(block)
        return block


def _decompressor() -> zstandard.ZstdDecompressor:
    return zstandard.ZstdDecompressor(max_window_size=1 << container.WINDOW_LOG)


def _bounded(stream: zstandard.ZstdDecompressionReader) -> bytes:
    text = bytearray()
    while block := stream.read(1 << 20):
        text += block
        if len(text) > container.MAX_DESCRIPTION_BYTES:
            raise ValueError("too long")
    return bytes(text)


def _identity(file: BinaryIO) -> tuple[int, int, int]:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns
